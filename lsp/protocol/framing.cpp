#include <dagweft/lsp/protocol/framing.hpp>

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include <dagweft/support/text.hpp>

namespace dagweft::lsp {
namespace {

/// It looks for the last one, since the remains of a malformed message may come first.
std::optional<size_t> content_length(std::string_view header) {
  constexpr std::string_view field = "content-length:";
  const size_t at = lower_case(std::string(header)).rfind(field);
  if (at == std::string::npos) return std::nullopt;
  std::string_view value = header.substr(at + field.size());
  value = value.substr(0, value.find('\r'));
  while (value.starts_with(' ')) value.remove_prefix(1);
  while (value.ends_with(' ')) value.remove_suffix(1);
  size_t length = 0;
  const auto [end, fault] = std::from_chars(value.begin(), value.end(), length);
  return fault == std::errc() && end == value.end() ? std::optional(length) : std::nullopt;
}

}  // namespace

void FrameReader::append(std::string_view bytes) {
  bytes_.erase(0, std::exchange(taken_, 0));
  bytes_ += bytes;
}

std::optional<Frame> FrameReader::next() {
  const size_t skipped = std::min(to_skip_, bytes_.size() - taken_);
  to_skip_ -= skipped;
  taken_ += skipped;
  if (!body_size_) {
    constexpr std::string_view blank_line = "\r\n\r\n";
    const std::string_view rest = std::string_view(bytes_).substr(taken_);
    const size_t end = rest.find(blank_line);
    if (end == std::string_view::npos) {
      taken_ += rest.size() - std::min(rest.size(), max_header_bytes);
      return std::nullopt;
    }
    taken_ += end + blank_line.size();
    const std::optional<size_t> length = content_length(rest.substr(0, end));
    if (!length) return Frame{.fault = "the header has no valid Content-Length"};
    if (*length > max_json_bytes) {
      to_skip_ = *length;
      return Frame{
          .fault = fmt::format("the message is over the limit of {} MiB", max_json_bytes >> 20)};
    }
    body_size_ = length;
  }
  if (bytes_.size() - taken_ < *body_size_) return std::nullopt;
  Frame frame{.body = bytes_.substr(taken_, *body_size_)};
  taken_ += *std::exchange(body_size_, std::nullopt);
  return frame;
}

std::string framed(const Json& message) {
  const std::string body = to_string(message);
  return fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body);
}

}  // namespace dagweft::lsp
