#include <dagweft/data/text/unicode.hpp>

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

#include <dagweft/data/text/unicode_versions.hpp>
#include <dagweft/support/source.hpp>

namespace dagweft::tokenizers {
namespace {

using CodePoints = std::vector<utf8proc_int32_t>;

utf8proc_category_t category_of(char32_t character) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(character));
}

int combining_class(utf8proc_int32_t character) {
  return character < 0x300 ? 0 : utf8proc_get_property(character)->combining_class;
}

/// utf8proc's own ordering takes quadratic time on a long run of marks.
void order_marks(CodePoints& characters) {
  for (auto run = characters.begin(); run != characters.end();) {
    const auto end = std::ranges::find(run, characters.end(), 0, combining_class);
    if (end - run > 1) std::ranges::stable_sort(run, end, {}, combining_class);
    run = end == run ? end + 1 : end;
  }
}

/// Moves decomposed characters to the end of the text.
void flush_decomposed(CodePoints& characters, bool composes, std::string& text) {
  order_marks(characters);
  if (composes) {
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    characters.resize(utf8proc_normalize_utf32(characters.data(), std::ssize(characters), options));
  }
  for (const utf8proc_int32_t character : characters) append_character(text, character);
  characters.clear();
}

/// How many bytes at the start fit the character that the first one begins.
size_t fitting_bytes(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // The second byte rules out overlong forms, surrogates and all past U+10FFFF.
  unsigned char least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned char most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  size_t count = 1;
  for (; count < std::min(character_size(bytes[0]), bytes.size()); ++count) {
    const auto byte = static_cast<unsigned char>(bytes[count]);
    if (byte < least || byte > most) break;
    least = 0x80;
    most = 0xBF;
  }
  return count;
}

/// Printable bytes stand for themselves, and the others take the characters from U+0100 on.
constexpr std::array<char32_t, 256> character_of_byte = [] {
  std::array<char32_t, 256> characters{};
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool is_printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = is_printable ? byte : spare++;
  }
  return characters;
}();

}  // namespace

void append_character(std::string& text, char32_t character) {
  if (character < 0x80) return text.push_back(static_cast<char>(character));
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

void append_lower_case(std::string& text, char32_t character) {
  if (character == U'\u0130') {
    text += "i\u0307";  // The only character whose lower case is two.
  } else {
    append_character(text, utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
  }
}

size_t valid_utf8_size(std::string_view bytes) {
  size_t at = 0;
  while (at < bytes.size() && fitting_bytes(bytes.substr(at)) == character_size(bytes[at])) {
    at += character_size(bytes[at]);
  }
  return at;
}

std::string repaired_utf8(std::string_view bytes) {
  std::string text;
  while (true) {
    const size_t valid = valid_utf8_size(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += "\uFFFD";
    bytes.remove_prefix(valid + std::max<size_t>(1, fitting_bytes(bytes.substr(valid))));
  }
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool is_white_space(char32_t character) {
  if (character < 0x80) return character == ' ' || (character >= '\t' && character <= '\r');
  const utf8proc_category_t category = category_of(character);
  return character == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

bool is_numeric(char32_t character) {
  if (character < 0x80) return character >= '0' && character <= '9';
  const utf8proc_category_t category = category_of(character);
  return category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO;
}

bool is_punctuation(char32_t character) {
  if (character < 0x80) {
    const bool is_letter = (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
    return character > ' ' && character < 0x7F && !is_letter && !is_numeric(character);
  }
  const utf8proc_category_t category = category_of(character);
  const bool is_now = category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
  return is_now ? !has_late_category(character) : was_punctuation(character);
}

bool is_control(char32_t character) {
  if (character < 0x80) return character < ' ' || character == 0x7F;
  const utf8proc_category_t category = category_of(character);
  return category >= UTF8PROC_CATEGORY_CC && !has_late_category(character);
}

bool is_nonspacing_mark(char32_t character) {
  if (character < 0x300) return false;
  const bool is_now = category_of(character) == UTF8PROC_CATEGORY_MN;
  return is_now ? !has_late_category(character) : was_nonspacing_mark(character);
}

bool is_mark(char32_t character) {
  if (character < 0x300) return false;
  const utf8proc_category_t category = category_of(character);
  const bool is_now = category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
  return is_now ? !is_late_for_normal_forms(character) : was_mark(character);
}

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_white_space(character_at(text, 0))) {
    text.remove_prefix(character_size(text[0]));
  }
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (!starts_character(text[last])) --last;
    if (!is_white_space(character_at(text, last))) break;
    text = text.substr(0, last);
  }
  return text;
}

std::string in_normal_form(std::string_view text, NormalForm form) {
  if (is_ascii(text)) return std::string(text);
  const bool composes = form == NormalForm::nfc || form == NormalForm::nfkc;
  const bool is_compatible = form == NormalForm::nfkc || form == NormalForm::nfkd;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (is_compatible ? UTF8PROC_COMPAT : 0));
  std::string result;
  CodePoints pending;
  for_each_character(text, [&](char32_t character, std::string_view bytes) {
    const auto code = static_cast<utf8proc_int32_t>(character);
    if (character < 0x80) return pending.push_back(code);
    if (is_late_for_normal_forms(character)) {
      flush_decomposed(pending, composes, result);
      result += bytes;
      return;
    }
    std::array<utf8proc_int32_t, 32> parts;  // The longest decomposition has 18.
    const auto count = utf8proc_decompose_char(code, parts.data(), parts.size(), options, nullptr);
    pending.insert(pending.end(), parts.begin(), parts.begin() + count);
  });
  flush_decomposed(pending, composes, result);
  return result;
}

int mark_order(char32_t character) {
  const int order = combining_class(static_cast<utf8proc_int32_t>(character));
  return order == 0 || is_late_for_normal_forms(character) ? 0 : order;
}

std::string bytes_as_characters(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) append_character(text, character_of_byte[byte]);
  return text;
}

std::string characters_as_bytes(std::string_view token) {
  std::string bytes;
  for (size_t at = 0; at < token.size(); at += character_size(token[at])) {
    const auto* found = std::ranges::find(character_of_byte, character_at(token, at));
    if (found == character_of_byte.end()) return std::string(token);
    bytes += static_cast<char>(found - character_of_byte.begin());
  }
  return bytes;
}

}  // namespace dagweft::tokenizers
