#pragma once

#include <string>
#include <string_view>

// Characters as Hugging Face's tokenizers see them. All text here is valid UTF-8, unless it says
// so.

namespace dagweft::tokenizers {

/// Of the character that starts with that byte.
inline size_t character_size(char lead) {
  const auto byte = static_cast<unsigned char>(lead);
  return byte < 0x80 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

inline char32_t character_at(std::string_view text, size_t at) {
  const size_t size = character_size(text[at]);
  if (size == 1) return text[at];
  char32_t character = text[at] & (0x7F >> size);
  for (size_t next = 1; next < size; ++next) character = character << 6 | (text[at + next] & 0x3F);
  return character;
}

/// Calls `visit(character, its bytes)` for each.
void for_each_character(std::string_view text, const auto& visit) {
  for (size_t at = 0; at < text.size(); at += character_size(text[at])) {
    visit(character_at(text, at), text.substr(at, character_size(text[at])));
  }
}

void append_character(std::string& text, char32_t character);
void append_lower_case(std::string& text, char32_t character);

/// How many of any bytes are valid UTF-8, from the start.
size_t valid_utf8_size(std::string_view bytes);
/// Any bytes, with U+FFFD for each broken character.
std::string repaired_utf8(std::string_view bytes);

bool is_ascii(std::string_view text);
bool is_white_space(char32_t character);
bool is_numeric(char32_t character);
/// All of ASCII's symbols count too.
bool is_punctuation(char32_t character);
/// Control and format characters, and those for private use.
bool is_control(char32_t character);
bool is_nonspacing_mark(char32_t character);
bool is_mark(char32_t character);

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

enum class NormalForm { nfc, nfd, nfkc, nfkd };
std::string in_normal_form(std::string_view text, NormalForm form);
/// What those forms sort a run of marks by; 0 for a character that ends such a run.
int mark_order(char32_t character);

/// Byte-level tokenizers spell each byte as a printable character.
std::string bytes_as_characters(std::string_view bytes);
/// The reverse. A token that has any other character is returned as it is.
std::string characters_as_bytes(std::string_view token);

}  // namespace dagweft::tokenizers
