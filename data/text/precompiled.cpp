// SentencePiece's normalizer: a double-array trie of texts, and what replaces each.

#include <utf8proc.h>

#include <cstring>
#include <optional>
#include <utility>

#include <dagweft/data/files.hpp>
#include <dagweft/data/text/normalizer.hpp>
#include <dagweft/data/text/pattern.hpp>
#include <dagweft/data/text/unicode.hpp>
#include <dagweft/data/text/unicode_versions.hpp>

namespace dagweft::tokenizers {
namespace {

Error damaged_charsmap(const Span& span = {}) {
  return {Code::data, "the tokenizer's `precompiled_charsmap` is damaged", span};
}

std::string from_base64(const Json& json) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (!json.is_text()) throw damaged_charsmap(json.span);
  const std::string_view text = json.text();
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t value = digits.find(digit);
    if (value == std::string_view::npos) throw damaged_charsmap(json.span);
    bits = bits << 6 | value;
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

class CharsMap {
 public:
  /// The bytes are the size of the trie, the trie, and the replacements with a zero after each.
  explicit CharsMap(const Json& json) {
    const std::string bytes = from_base64(json);
    const size_t trie_bytes = bytes.size() < 4 ? 0 : little_endian({bytes.data(), 4});
    if (trie_bytes == 0 || trie_bytes % 4 != 0 || trie_bytes > bytes.size() - 4) {
      throw damaged_charsmap(json.span);
    }
    units_.resize(trie_bytes / 4);
    std::memcpy(units_.data(), bytes.data() + 4, trie_bytes);
    replacements_ = bytes.substr(4 + trie_bytes);
    if (valid_utf8_size(replacements_) < replacements_.size()) throw damaged_charsmap(json.span);
  }

  std::string operator()(std::string_view text, size_t limit) const {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
      const std::string_view grapheme = text.substr(0, grapheme_size(text));
      append_replaced(grapheme, result, limit);
      text.remove_prefix(grapheme.size());
    }
    return result;
  }

 private:
  static size_t grapheme_size(std::string_view text) {
    if (text[0] != '\r' && is_ascii(text.substr(0, 2))) return 1;
    utf8proc_int32_t state = 0;
    const auto code_at = [&](size_t at) {
      const char32_t character = character_at(text, at);
      return static_cast<utf8proc_int32_t>(is_late_for_graphemes(character) ? 'a' : character);
    };
    utf8proc_int32_t before = code_at(0);
    size_t at = character_size(text[0]);
    for (; at < text.size(); at += character_size(text[at])) {
      const utf8proc_int32_t next = code_at(at);
      if (utf8proc_grapheme_break_stateful(std::exchange(before, next), next, &state)) break;
    }
    return at;
  }

  /// Hugging Face looks a short grapheme up whole, and any other a character at a time.
  void append_replaced(std::string_view grapheme, std::string& result, size_t limit) const {
    const bool is_short = grapheme.size() < 6 && grapheme.size() > character_size(grapheme[0]);
    if (const auto whole = is_short ? replacement(grapheme) : std::nullopt) {
      result += *whole;
      return require_within(result.size(), limit);
    }
    for_each_character(grapheme, [&](char32_t /*character*/, std::string_view bytes) {
      result += replacement(bytes).value_or(bytes);
      require_within(result.size(), limit);
    });
  }

  /// That of the shortest key with which the text starts.
  std::optional<std::string_view> replacement(std::string_view text) const {
    const auto offset = [](uint32_t unit) { return (unit >> 10) << ((unit & 0x200) >> 6); };
    uint32_t place = offset(units_[0]);
    for (const unsigned char byte : text) {
      place ^= byte;
      if (byte == 0 || place >= units_.size() || (units_[place] & 0x800000FF) != byte) break;
      const bool ends_key = (units_[place] & 0x100) != 0;
      place ^= offset(units_[place]);
      if (!ends_key) continue;
      const size_t start = place < units_.size() ? units_[place] & 0x7FFFFFFF : SIZE_MAX;
      if (start > replacements_.size() || !starts_character(replacements_[start])) {
        throw damaged_charsmap();
      }
      return replacements_.c_str() + start;
    }
    return std::nullopt;
  }

  std::vector<uint32_t> units_;
  std::string replacements_;
};

}  // namespace

Normalizer::Step precompiled_step(const Section& section) {
  return CharsMap(section.required("precompiled_charsmap"));
}

}  // namespace dagweft::tokenizers
