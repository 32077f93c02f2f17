#pragma once

#include <functional>

#include <dagweft/data/files.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

bool is_utf8(std::string_view text);

/// Appends up to that many bytes. False once there are no more.
using AppendBytes = std::function<bool(std::string& bytes, size_t count)>;

/// Reads text from start to end, as UTF-8.
class TextStream {
 public:
  /// `encoding` is a name that iconv knows, or null for UTF-8.
  TextStream(std::string name, AppendBytes source, const Json& encoding);

  /// Appends the text of up to `count` bytes. False once the source has ended.
  bool append_to(std::string& text, size_t count);

 private:
  void convert(std::string& text, bool has_more);

  std::string name_;
  Json encoding_;
  AppendBytes source_;
  std::shared_ptr<void> converter_;
  bool is_ascii_so_far_ = true;
  std::string bytes_;  ///< Read, but not yet converted.
  int64_t lines_ = 0;
};

}  // namespace dagweft
