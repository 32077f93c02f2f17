#pragma once

#include <dagweft/data/files.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

bool is_utf8(std::string_view text);

/// Reads a file of text from start to end, as UTF-8.
class TextStream {
 public:
  /// `encoding` is a name that iconv knows, or null for UTF-8.
  TextStream(const std::filesystem::path& file, const Json& encoding);

  /// Appends the text of up to `count` bytes. False once the file has ended.
  bool append_to(std::string& text, size_t count);

 private:
  void convert(std::string& text, bool has_more);

  std::string name_;
  Json encoding_;
  FileStream stream_;
  std::shared_ptr<void> converter_;
  bool is_ascii_so_far_ = true;
  std::string bytes_;  ///< Read, but not yet converted.
  int64_t lines_ = 0;
};

}  // namespace dagweft
