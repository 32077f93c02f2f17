// Most cells are spelt as their category is, and take one look-up. The rest, of all the columns at
// once, are trimmed and folded as `loose_key` does it. The tables hold what `category_values`
// answers for their keys.

#include <dagweft/interop/export/tables/categories.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/text/unicode.hpp>
#include <dagweft/interop/export/tables/characters.hpp>
#include <dagweft/interop/export/tables/strings.hpp>

namespace dagweft::interop::exporter {
namespace {

constexpr int64_t doubtful_code = -3;
constexpr int64_t unlisted_code = -4;

using CodeTable = std::map<std::string, int64_t>;

Sizes codes_of(const FittedColumn& column, const Texts& texts) {
  TableColumn cells{.texts = texts};
  const ColumnFormat* format = column.format ? &*column.format : nullptr;
  Sizes codes;
  for (const double meaning : category_values(cells, column.categories, format).meanings)
    codes.push_back(std::isnan(meaning) ? missing_code : static_cast<int64_t>(meaning));
  return codes;
}

std::string decomposed_text(std::string_view text) {
  return tokenizers::in_normal_form(text, tokenizers::NormalForm::nfd);
}

/// The characters beyond ASCII's printable ones that `loose_key` changes into parts of categories.
class Folding {
 public:
  explicit Folding(const std::vector<const FittedColumn*>& columns) {
    for (const FittedColumn* column : columns) {
      for (const std::string& name : column->categories) {
        const std::string key = loose_key(name + "..");
        insert(written_, name);
        insert(in_keys_, key);
        insert(parts_, decomposed_text(key));
      }
    }
    // Between these ranges, and after them, `loose_key` changes nothing.
    for (const auto& [first, end] : {std::pair{0, 0x20},
                                     {0x80, 0xD800},
                                     {0xF900, 0x20000},
                                     {0x2F800, 0x30000},
                                     {0xE0000, 0xE1000}}) {
      for (int character = first; character < end; ++character) consider(character);
    }
  }

  /// Each text starts with ASCII.
  OnnxValue keys_of(const OnnxValue& texts) const {
    // Any other locale than this, which lowers just ASCII, may be missing where the file runs.
    const OnnxValue lowered =
        call("StringNormalizer", {texts}, {{"case_change_action", "LOWER"}, {"locale", "C"}});
    OnnxValue keys = replaced(replaced(lowered, " ", ""), "_", "");
    return if_any(~matches(keys, "[ -~]*"), keys, [&] {
      OnnxValue folded = keys;
      for (const auto& [from, to] : replacements_) folded = replaced(folded, from, to);
      return folded;
    });
  }

  /// Matches a key that has one of the characters that are left as they are.
  std::string doubtful_pattern() const {
    std::string ranges;
    for (const auto& [first, last] : left_)
      ranges += fmt::format(R"(\x{{{:x}}}-\x{{{:x}}})", first, last);
    return fmt::format("(?s).*[{}].*", ranges);
  }

 private:
  static void insert(std::set<char32_t>& characters, std::string_view text) {
    for (const char32_t character : characters_of(tokenizers::repaired_utf8(text)))
      characters.insert(character);
  }

  /// Each replacement costs a pass over the cells, and there are thousands of characters such as
  /// the full-width letters. So it takes capitals, the categories' own, and a few that are common.
  bool is_worth_replacing(char32_t character, const std::string& text) const {
    std::string lowered;
    tokenizers::append_lower_case(lowered, character);
    return written_.contains(character) || (character < 0x2000 && lowered != text) ||
           std::u32string_view(U"ßςªº¹²³™…\u00ad\u200b\ufeff").find(character) != std::string::npos;
  }

  void consider(char32_t character) {
    const std::string text = text_of({&character, 1});
    // The letter after it keeps a dot from being the last character, which would be dropped.
    std::string key = loose_key(text + "x");
    key.pop_back();
    if (key == text) {
      // An accent by itself may compose with the letter before it.
      if (parts_.contains(character) && !in_keys_.contains(character)) leave(character);
      return;
    }
    const auto is_part = [&](char32_t part) { return parts_.contains(part); };
    if (!std::ranges::all_of(characters_of(decomposed_text(key)), is_part)) return;
    is_worth_replacing(character, text) ? void(replacements_[text] = key) : leave(character);
  }

  void leave(uint32_t character) {
    if (left_.empty() || left_.back().second + 1 != character) left_.emplace_back(character, 0);
    left_.back().second = character;
  }

  std::set<char32_t> written_;
  std::set<char32_t> in_keys_;
  std::set<char32_t> parts_;  ///< Of the keys, with their accents apart.
  std::map<std::string, std::string> replacements_;
  std::vector<std::pair<uint32_t, uint32_t>> left_;
};

/// Matches numbers in the spellings that `predict` may take for one of the column's categories.
std::string respelt_numbers(const FittedColumn& column) {
  const auto is_number = [](const std::string& name) { return any_number(name).has_value(); };
  const auto has_comma = [&](const std::string& name) {
    return name.find(',') != std::string::npos && is_number(name);
  };
  if (std::ranges::none_of(column.categories, is_number)) return {};
  std::string pattern = R"(-?[1-9]\d{0,2}([.,' ’\x{202f}]\d{3})+([.,]\d+)?|-?\d+,\d+)"
                        R"(|-?\d+([.,]\d+[eE][-+]?|[eE][-+])\d+)";
  if (std::ranges::any_of(column.categories, has_comma)) pattern += R"(|-?\d+\.\d+)";
  // Numbers that were not trained on as text match by their value.
  if (column.format && (column.format->is_typed || column.format->is_partial))
    pattern +=
        R"(|-?(0\d[\d.]*|\d*\.\d*0|\.\d+|\d+(\.|[eE]\d+))|[+−(\p{Sc}].*\d.*|.*\d.*[-%\p{Sc}])";
  return pattern;
}

/// For cells that are not spelt as their category. Keys start with the column's number and a colon.
struct RespeltTables {
  /// What only its exact spelling finds, such as `a` beside `A`, or `NA`.
  CodeTable trimmed = {{"", missing_code}};
  /// By loose key, with a dot at its end, since a final dot makes no difference.
  CodeTable loose = {{"", missing_code}};
  Texts doubtful_numbers;

  void add(const FittedColumn& column, const std::string& prefix) {
    Texts keys;
    Texts spellings;
    for (const std::string& name : column.categories) {
      keys.push_back(loose_key(name));
      spellings.push_back(name + "_");  // It has the same key, and is not the name.
    }
    const Sizes codes = codes_of(column, spellings);
    for (size_t place = 0; place < keys.size(); ++place) {
      const std::string& name = column.categories[place];
      loose[prefix + keys[place] + '.'] = codes[place];
      loose[prefix + decomposed_text(tokenizers::repaired_utf8(keys[place])) + '.'] = codes[place];
      if (codes[place] != static_cast<int64_t>(place) || means_missing(name, false))
        trimmed[prefix + name] = static_cast<int64_t>(place);
    }
    if (const std::string pattern = respelt_numbers(column); !pattern.empty())
      doubtful_numbers.push_back(fmt::format("{}(?:{})", prefix, pattern));
  }
};

/// Without the spaces around it, and `3` for `3.0`.
OnnxValue category_names(const OnnxValue& cells) {
  OnnxValue spaced = joined(cells, " ");
  spaced = if_any(~matches(cells, "[ -~]*"), spaced, [&] {
    OnnxValue plain = spaced;
    for (const char* space : {"\t", "\n", "\r", "\u00a0"}) plain = replaced(plain, space, " ");
    return plain;
  });
  const OnnxValue names = stripped(spaced);
  return where(matches(names, R"(-?(0|[1-9]\d{0,14})\.0+)"), flat(fields(names, ".", 1)), names);
}

OnnxValue respelt_codes(const std::vector<const FittedColumn*>& columns, const OnnxValue& cells,
                        const OnnxValue& column_numbers, const Texts& stated) {
  RespeltTables tables;
  for (size_t number = 0; number < columns.size(); ++number)
    tables.add(*columns[number], fmt::format("{}:", number));
  const Folding folding(columns);
  const OnnxValue prefixes = joined(cast(column_numbers, ElementType::string), ":");
  const OnnxValue names = joined(prefixes, category_names(cells));
  const OnnxValue keys = folding.keys_of(names);
  const OnnxValue dotted = where(matches(keys, R"((?s)\d+:.+\.)"), keys, joined(keys, "."));

  // From the last resort to the first choice.
  OnnxValue is_doubtful = matches(keys, folding.doubtful_pattern());
  if (!tables.doubtful_numbers.empty())
    is_doubtful =
        is_doubtful || matches(names, fmt::to_string(fmt::join(tables.doubtful_numbers, "|")));
  OnnxValue codes = where(is_doubtful, doubtful_code, unseen_code);
  const auto prefer = [&](const OnnxValue& texts, const CodeTable& table) {
    const OnnxValue found = mapped(texts, table_of(table), unlisted_code);
    codes = where(equal(found, unlisted_code), codes, found);
  };
  prefer(dotted, tables.loose);
  codes = where(matches(cells, missing_pattern(stated, false)), missing_code, codes);
  prefer(names, tables.trimmed);
  return codes;
}

/// The stated spellings are missing even if they were categories in training.
OnnxValue listed_codes(const FittedColumn& column, const OnnxValue& cells, const Texts& stated) {
  CodeTable table = {{"", missing_code}};
  const Sizes codes = codes_of(column, column.categories);
  for (size_t place = 0; place < codes.size(); ++place)
    table[column.categories[place]] = codes[place];
  for (const std::string& spelling : stated) table[spelling] = missing_code;
  return mapped(cells, table_of(table), unlisted_code);
}

}  // namespace

OnnxValue category_codes(const std::vector<const FittedColumn*>& columns, const OnnxValues& cells,
                         const Texts& stated) {
  OnnxValues listed;
  Texts complaints;
  for (const FittedColumn* column : columns) {
    listed.push_back(listed_codes(*column, cells[listed.size()], stated));
    complaints.push_back(complaint_of(
        column->name,
        "may be a category in another spelling: write it in NFKC, and a number plainly"));
  }
  const OnnxValue codes = stack(listed);
  const OnnxValue is_unlisted = equal(codes, unlisted_code);
  return if_any(is_unlisted, codes, [&] {
    const OnnxValue places = places_of(flat(is_unlisted));
    const OnnxValue found = respelt_codes(columns, take(concat(cells, 0), places),
                                          places / length_of(codes, 1), stated);
    const OnnxValue all = reshape(put(flat(codes), places, found), {std::ssize(columns), -1});
    return checked(all, equal(all, doubtful_code), complaints);
  });
}

}  // namespace dagweft::interop::exporter
