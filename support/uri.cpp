#include <dagweft/support/uri.hpp>

#include <charconv>

namespace dagweft {

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (const char* next = text.begin(); next != text.end();) {
    unsigned char byte = 0;
    const bool is_escape = *next == '%' && text.end() - next >= 3 &&
                           std::from_chars(next + 1, next + 3, byte, 16).ptr == next + 3;
    bytes += is_escape ? static_cast<char>(byte) : *next;
    next += is_escape ? 3 : 1;
  }
  return bytes;
}

}  // namespace dagweft
