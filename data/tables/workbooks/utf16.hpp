#pragma once

#include <array>
#include <string>

#include <utf8proc.h>

namespace dagweft {

/// Excel's text is UTF-16. Half of a surrogate pair becomes the replacement character.
inline std::string utf8_of(std::u16string_view units) {
  std::string text;
  const auto is_half = [&](size_t at, int first) {
    return at < units.size() && (units[at] & 0xfc00) == first;
  };
  for (size_t at = 0; at < units.size(); ++at) {
    int32_t code = units[at];
    if (is_half(at, 0xd800) && is_half(at + 1, 0xdc00))
      code = 0x10000 + ((code & 0x3ff) << 10) + (units[++at] & 0x3ff);
    std::array<utf8proc_uint8_t, 4> bytes;
    const auto size =
        utf8proc_encode_char(utf8proc_codepoint_valid(code) ? code : 0xfffd, bytes.data());
    text.append(bytes.begin(), bytes.begin() + size);
  }
  return text;
}

}  // namespace dagweft
