#include <dagweft/interop/export/tables/characters.hpp>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/text/ngrams.hpp>
#include <dagweft/data/text/unicode.hpp>
#include <dagweft/interop/export/tables/strings.hpp>

namespace dagweft::interop::exporter {
namespace {

using tokenizers::in_normal_form;
using tokenizers::NormalForm;

constexpr char32_t code_points = 0x110000;
/// No later character has a decomposition or a lower case.
constexpr char32_t mapped_code_points = 0x30000;

OnnxValue shared_table(const OnnxValue& user, const std::string& name,
                       const std::vector<int32_t>& values) {
  return user.builder->shared_constant(
      "unicode." + name, {{std::ssize(values)}, ElementType::int32, std::string(bytes_of(values))});
}

/// A number for each character. Most blocks of characters are alike, and share their entries.
class CharacterTable {
 public:
  CharacterTable(std::string name, const std::function<int32_t(char32_t)>& value_of)
      : name_(std::move(name)) {
    std::map<std::vector<int32_t>, int32_t> seen;
    std::vector<int32_t> block(block_size);
    for (char32_t first = 0; first < code_points; first += block_size) {
      for (char32_t place = 0; place < block_size; ++place) block[place] = value_of(first + place);
      const auto [entry, is_new] = seen.try_emplace(block, values_.size());
      if (is_new) values_.insert(values_.end(), block.begin(), block.end());
      starts_.push_back(entry->second);
    }
  }

  OnnxValue operator()(const OnnxValue& characters) const {
    const OnnxValue starts =
        take(shared_table(characters, name_ + ".blocks", starts_), characters / block_size);
    return as_integers(take(shared_table(characters, name_, values_),
                            as_integers(starts) + (characters & (block_size - 1))));
  }

 private:
  static constexpr int32_t block_size = 256;

  std::string name_;
  std::vector<int32_t> starts_;
  std::vector<int32_t> values_;
};

/// Repeats each place as often as its count, which is at least 1. The values number the repeats.
Expansion repeats_of(const OnnxValue& counts) {
  const OnnxValue ends = call("CumSum", {counts, counts.builder->integer(0)});
  const OnnxValue starts = ends - counts;
  const OnnxValue total = take(ends, Sizes{-1});
  const OnnxValue sources = running_count(put(full(total, 0), starts, full_like(starts, 1))) - 1;
  return {count_to(total) - take(starts, sources), sources};
}

/// For each character, those that replace it.
class CharacterMap {
 public:
  CharacterMap(const std::string& name, const std::function<std::string(char32_t)>& replacement)
      : name_(name), entries_(name, [&](char32_t character) {
          return character < mapped_code_points ? add(character, replacement(character))
                                                : unchanged;
        }) {}

  Expansion operator()(const OnnxValue& characters) const {
    const OnnxValue entries = entries_(characters);
    const auto [repeat, sources] = repeats_of(entries & (most_parts - 1));
    const OnnxValue places = take(entries / most_parts, sources) + repeat;
    const OnnxValue parts = take(shared_table(characters, name_ + ".parts", parts_), places);
    return {where(places > 0, as_integers(parts), take(characters, sources)), sources};
  }

 private:
  /// An entry is the place of its first part times this, plus the count of its parts.
  static constexpr int32_t most_parts = 32;
  static constexpr int32_t unchanged = 1;

  int32_t add(char32_t character, const std::string& text) {
    const std::u32string parts = characters_of(text);
    if (parts.size() == 1 && parts[0] == character) return unchanged;
    parts_.insert(parts_.end(), parts.begin(), parts.end());
    return static_cast<int32_t>((parts_.size() - parts.size()) * most_parts + parts.size());
  }

  std::string name_;
  std::vector<int32_t> parts_ = {0};
  CharacterTable entries_;
};

/// For `first * code_points + second`, the character that the two compose to.
Object composition_table() {
  std::map<int64_t, int64_t> pairs;
  for (char32_t character = 0x80; character < mapped_code_points; ++character) {
    const std::string text = text_of({&character, 1});
    std::u32string parts = characters_of(in_normal_form(text, NormalForm::nfd));
    if (parts.size() < 2 || in_normal_form(text, NormalForm::nfc) != text) continue;
    const char32_t second = parts.back();
    parts.pop_back();
    const char32_t first = characters_of(in_normal_form(text_of(parts), NormalForm::nfc))[0];
    pairs[int64_t{first} * code_points + second] = character;
  }
  return table_of(pairs);
}

OnnxValue mark_orders(const OnnxValue& characters) {
  static const CharacterTable table("mark_order", tokenizers::mark_order);
  return table(characters);
}

OnnxValue with_marks_in_order(const OnnxValue& characters) {
  const OnnxValue orders = mark_orders(characters);
  const OnnxValue is_mark = orders > 0;
  return if_any(is_mark && orders < previous(orders, 0), characters, [&] {
    const OnnxValue places = places_of(is_mark);
    const OnnxValue keys = take(running_count(~is_mark) * 256 + orders, places);
    return put(characters, places, take(characters, take(places, sorted_with_places(keys)[1])));
  });
}

/// Each starter, which is a character of order 0, takes in the first character that it can reach
/// and compose with.
OnnxValue composed_once(const OnnxValue& characters) {
  static const Object compositions = composition_table();
  const OnnxValue orders = mark_orders(characters);
  const OnnxValue is_starter = equal(orders, 0);
  const OnnxValue starters =
      take(places_of(is_starter), previous(running_count(is_starter) - 1, 0));
  const OnnxValue composites =
      mapped(take(characters, starters) * int64_t{code_points} + characters, compositions, 0);
  const OnnxValue before = previous(orders, 0);
  const OnnxValue composes = composites > 0 && (equal(before, 0) || before < orders);
  return if_any(composes, characters, [&] {
    const OnnxValue count = running_count(composes);
    const OnnxValue is_taken = composes && equal(count - take(count, starters), 1);
    return compress(put(characters, compress(starters, is_taken), compress(composites, is_taken)),
                    ~is_taken);
  });
}

OnnxValue in_nfkc(const OnnxValue& characters) {
  static const CharacterMap decompose("nfkd", [](char32_t character) {
    return in_normal_form(text_of({&character, 1}), NormalForm::nfkd);
  });
  constexpr int64_t most_compositions = 3;
  OnnxGraphBuilder& builder = *characters.builder;
  return builder.loop(builder.integer(most_compositions),
                      {with_marks_in_order(decompose(characters).values)},
                      [](const OnnxValue&, const OnnxValues& state) {
                        return OnnxValues{composed_once(state[0])};
                      })[0];
}

OnnxValue decoded_utf8(const OnnxValue& bytes) {
  const OnnxValue starts = places_of(~equal(bytes & 0xC0, 0x80));
  const OnnxValue lead = take(bytes, starts);
  const OnnxValue more =
      dot(as_integers(unsqueeze(lead, 1) >= Sizes{0xC0, 0xE0, 0xF0}), Sizes{1, 1, 1});
  const OnnxValue padded = concat({bytes, bytes.builder->integers({0, 0, 0})}, 0);
  const OnnxValue rest = take(padded, unsqueeze(starts, 1) + Sizes{1, 2, 3}) & 0x3F;
  const OnnxValue bits = (lead & look_up(Sizes{0x7F, 0x1F, 0x0F, 0x07}, more)) * (1 << 18) +
                         dot(rest, Sizes{1 << 12, 1 << 6, 1});
  return bits / look_up(Sizes{1 << 18, 1 << 12, 1 << 6, 1}, more);
}

/// No op of ONNX takes a string apart, but one splits it at a delimiter. So each possible byte in
/// turn is replaced by a number and a space, and then the numbers are read. A digit stands for
/// itself, and any other byte b becomes b + 10.
OnnxValue bytes_of_texts(const OnnxValue& texts) {
  const auto spelt = [](int byte) { return fmt::format("{} ", byte + 10); };
  const auto spell = [&](OnnxValue& text, int first, int last) {
    for (int byte = first; byte <= last; ++byte) {
      const std::string letter(1, static_cast<char>(byte));
      if (byte != ' ' && (byte < '0' || byte > '9'))
        text = replaced(text, letter, spelt(byte == 0 ? '\t' : byte));
    }
  };
  OnnxValue text = replaced(joined(texts, " "), " ", "\t");
  for (char digit = '0'; digit <= '9'; ++digit) text = replaced(text, {digit}, {digit, ' '});
  // Most texts have none of the rarer bytes, and skip their turns.
  const auto spell_if = [&](const char* characters, int first, int last) {
    text = if_any(matches(texts, fmt::format("(?s).*[{}].*", characters)), text, [&] {
      OnnxValue spelling = text;
      spell(spelling, first, last);
      return spelling;
    });
  };
  spell_if(R"(\x00-\x08)", 0, '\t' - 1);
  spell_if(R"(\x0b-\x1f)", '\n' + 1, ' ' - 1);
  spell_if(R"(^\x00-\x7e)", 0x7F, 0xF4);
  spell(text, '\t', '\n');
  spell(text, '!', '~');

  const OnnxValue framed = joined(Operand(spelt(0)).beside(text), joined(text, spelt(0)));
  const OnnxValues parts = text.builder->call("StringSplit", {framed}, {}, 2);
  const OnnxValue is_part = count_to(length_of(parts[0], 1)) < unsqueeze(parts[1], 1);
  const OnnxValue numbers = as_integers(compress(parts[0], is_part));
  return where(numbers < 10, numbers + int64_t{'0'}, numbers - 10);
}

}  // namespace

OnnxValue normal_characters(const OnnxValue& texts) {
  const OnnxValue bytes = bytes_of_texts(texts);
  return if_any(bytes >= 0x80, bytes, [&] { return in_nfkc(decoded_utf8(bytes)); });
}

OnnxValue character_roles(const OnnxValue& characters) {
  static const CharacterTable table(
      "role", [](char32_t character) { return static_cast<int32_t>(role_in_words(character)); });
  return table(characters);
}

Expansion in_lower_case(const OnnxValue& characters) {
  static const CharacterMap map("lower_case", [](char32_t character) {
    std::string text;
    tokenizers::append_lower_case(text, character);
    return text;
  });
  return map(characters);
}

Expansion utf8_bytes(const OnnxValue& characters) {
  const OnnxValue counts =
      dot(as_integers(unsqueeze(characters, 1) >= Sizes{0, 0x80, 0x800, 0x10000}), Sizes(4, 1));
  const auto [place, sources] = repeats_of(counts);
  const OnnxValue last = take(counts, sources) - 1;
  const OnnxValue bits =
      take(characters, sources) / look_up(Sizes{1, 1 << 6, 1 << 12, 1 << 18}, last - place);
  const OnnxValue lead = bits + look_up(Sizes{0, 0xC0, 0xE0, 0xF0}, last);
  return {where(place > 0, (bits & 0x3F) + 0x80, lead), sources};
}

std::u32string characters_of(std::string_view text) {
  std::u32string characters;
  tokenizers::for_each_character(
      text, [&](char32_t character, std::string_view) { characters.push_back(character); });
  return characters;
}

std::string text_of(std::u32string_view characters) {
  std::string text;
  for (const char32_t character : characters) tokenizers::append_character(text, character);
  return text;
}

}  // namespace dagweft::interop::exporter
