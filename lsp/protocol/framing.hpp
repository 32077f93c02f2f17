#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <dagweft/support/json.hpp>

namespace dagweft::lsp {

inline constexpr size_t max_header_bytes = 8192;

/// A message's body, or why it has none.
struct Frame {
  std::string body;
  std::string fault;
};

/// Cuts a stream into messages. After a malformed one, it goes on at the next header.
class FrameReader {
 public:
  void append(std::string_view bytes);
  /// Nothing until a whole message has come.
  std::optional<Frame> next();

 private:
  std::string bytes_;
  size_t taken_ = 0;
  std::optional<size_t> body_size_;  ///< Known once the header is taken.
  size_t to_skip_ = 0;               ///< Of a body that is too large to keep.
};

/// With its header.
std::string framed(const Json& message);

}  // namespace dagweft::lsp
