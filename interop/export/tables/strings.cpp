#include <dagweft/interop/export/tables/strings.hpp>

#include <fmt/format.h>

#include <cctype>
#include <cmath>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/numbers.hpp>

namespace dagweft::interop::exporter {
namespace {

/// The parts as [texts, the most parts], and how many each text has.
OnnxValues split(const OnnxValue& texts, Object attributes) {
  return texts.builder->call("StringSplit", {texts}, std::move(attributes), 2);
}

/// Joins each part to its neighbour, which halves their count.
OnnxValues joined_in_pairs(const OnnxValue& parts, const OnnxValue& counts,
                           const std::string& separator) {
  const OnnxValue column = unsqueeze(counts, 1);
  const OnnxValue padded = concat({parts, full_like(column, "")}, 1);
  const OnnxValue left = slice(padded, 1, 0, -1, 2);
  const OnnxValue right = slice(padded, 1, 1, INT64_MAX, 2);
  const OnnxValue is_pair = count_to(length_of(left, 1)) < column / 2;
  return {joined(left, joined(where(is_pair, separator, ""), right)), (counts + 1) / 2};
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= 0x80 || std::isalnum(byte);
    pattern += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return pattern;
}

/// Matches an empty text or a stated spelling, where -999 also stands for -999.0.
std::string stated_choices(const Texts& stated) {
  std::string choices;
  for (const std::string& spelling : stated) {
    choices += '|' + literal_pattern(spelling);
    const std::optional<double> number = any_number(spelling);
    if (!number) continue;
    choices += '|' + literal_pattern(fmt::to_string(*number));
    choices += *number == std::trunc(*number) ? "(?:[.,]0+)?" : "0*";
  }
  return choices;
}

std::string between_spaces(std::string_view choices) {
  return fmt::format("{0}(?:{1}){0}", R"([\x00-\x20\xa0]*)", choices);
}

template <class Key>
Object label_table(const char* keys_name, const std::map<Key, int64_t>& table) {
  Json::List keys;
  Json::List values;
  for (const auto& [key, value] : table) {
    keys.emplace_back(key);
    values.emplace_back(value);
  }
  return {{keys_name, std::move(keys)}, {"values_int64s", std::move(values)}};
}

}  // namespace

OnnxValue matches(const OnnxValue& texts, const std::string& pattern) {
  return call("RegexFullMatch", {texts}, {{"pattern", pattern}});
}

OnnxValue joined(const OnnxValue& a, const Operand& b) {
  return call("StringConcat", {a, b.beside(a)});
}

OnnxValue fields(const OnnxValue& texts, const std::string& delimiter, int64_t count) {
  std::string padding;
  for (int64_t field = 0; field < count; ++field) padding += delimiter;
  const OnnxValues parts =
      split(joined(texts, padding), {{"delimiter", delimiter}, {"maxsplit", count}});
  // With no texts, there are no parts to count either.
  return reshape(slice(parts[0], 1, 0, count), {-1, count});
}

OnnxValue stripped(const OnnxValue& texts) {
  // Texts of nothing but spaces have no part at all.
  const OnnxValue parts = split(texts, {{"maxsplit", 0}})[0];
  return take(concat({parts, full_like(unsqueeze(texts, 1), "")}, 1), 0, 1);
}

OnnxValue replaced(const OnnxValue& texts, const std::string& from, const std::string& to) {
  const OnnxValues parts = split(texts, {{"delimiter", from}});
  Sizes powers_of_two(32);
  for (size_t bit = 0; bit < powers_of_two.size(); ++bit) powers_of_two[bit] = int64_t{1} << bit;
  const OnnxValue is_longer = call("Shape", {parts[0]}, {{"start", 1}}) > powers_of_two;
  const OnnxValue halvings = reduce("ReduceSum", as_integers(is_longer), {0}, false);
  return flat(texts.builder->loop(halvings, parts, [&](const OnnxValue&, const OnnxValues& state) {
    return joined_in_pairs(state[0], state[1], to);
  })[0]);
}

OnnxValue mapped(const OnnxValue& keys, const Object& table, int64_t otherwise) {
  Object attributes = table;
  attributes.set("default_int64", otherwise);
  return call("ai.onnx.ml.LabelEncoder", {keys}, std::move(attributes));
}

Object table_of(const std::map<std::string, int64_t>& values) {
  return label_table("keys_strings", values);
}

Object table_of(const std::map<int64_t, int64_t>& values) {
  return label_table("keys_int64s", values);
}

std::string blank_pattern(const Texts& stated) { return between_spaces(stated_choices(stated)); }

std::string missing_pattern(const Texts& stated, bool among_numbers) {
  const MissingSpellings spellings = missing_spellings(among_numbers);
  std::string choices = stated_choices(stated);
  for (const std::string_view word : spellings.exact) choices += '|' + literal_pattern(word);
  for (const std::string_view word : spellings.in_any_case)
    choices += fmt::format("|(?i:{})", literal_pattern(word));
  return between_spaces(choices);
}

std::string complaint_of(std::string_view column, std::string_view predicate) {
  return fmt::format("a cell of column `{}` {}", column, predicate);
}

}  // namespace dagweft::interop::exporter
