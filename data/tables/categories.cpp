#include <dagweft/data/tables/categories.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>

namespace dagweft {
namespace {

/// pandas writes whole numbers as `3.0` in a column that has a gap.
std::string category_name(std::string_view text) {
  text = trimmed(text);
  const PlainNumber number = plain_number(text);
  if (std::isnan(number.value)) return composed(text);
  const bool may_be_thousands = number.spelling.is_ambiguous && number.spelling.has_comma;
  const bool is_whole = number.value == std::trunc(number.value) && !may_be_thousands;
  return is_whole ? fmt::to_string(number.value) : number.text();
}

/// `Oslo` and `OSLO` are one category. Codes such as `a` and `A`, or `1.1` and `1.10`, are two.
std::string category_identity(const std::string& name) {
  std::string key = loose_key(name);
  const auto letters = std::ranges::count_if(key, [](char byte) { return (byte & 0xc0) != 0x80; });
  const bool is_word = letters > 2 || is_any_of(key, {"no", "ja", "si", "sí", "da", "ne", "ok"});
  return is_word && std::ranges::none_of(key, is_digit) ? key : " " + name;
}

double value_for_sorting(const std::string& name) {
  const bool is_plain = name.find_first_not_of("-.0123456789") == std::string::npos;
  return is_plain ? any_number(name, '.').value_or(INFINITY) : INFINITY;
}

/// Whether the column holds short codes such as `EU` and `APAC`. If so, `NA` is a code too, and not
/// a missing value.
bool holds_codes(const TableColumn& column) {
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  bool has_code = false;
  for (const std::string& text : column.texts) {
    const std::string_view code = trimmed(text);
    if (means_missing(code, false)) continue;
    if (code.size() < 2 || code.size() > 5 || !std::ranges::all_of(code, is_capital)) return false;
    has_code |= !is_any_of(code, {"yes", "no", "true", "false"});
  }
  return has_code;
}

Categories categories_of_texts(const TableColumn& column, const std::vector<int64_t>& uses) {
  struct Category {
    std::string name;  ///< Its commonest spelling.
    int64_t uses_of_name = 0;
    int64_t count = 0;
  };
  const bool has_codes = holds_codes(column);
  std::unordered_map<std::string, Category> found;
  for (size_t text = 0; text < uses.size(); ++text) {
    if (uses[text] == 0) continue;
    std::string name = category_name(column.texts[text]);
    const bool is_meant = column.type == CellType::text || (has_codes && name == "NA");
    if (name.empty() || (!is_meant && means_missing(name, false))) continue;
    Category& category = found[category_identity(name)];
    category.count += uses[text];
    if (uses[text] > category.uses_of_name)
      category = {std::move(name), uses[text], category.count};
  }
  std::vector<std::tuple<double, std::string, int64_t>> sorted;
  sorted.reserve(found.size());
  for (const auto& [identity, category] : found) {
    sorted.emplace_back(value_for_sorting(category.name), category.name, category.count);
  }
  std::ranges::sort(sorted);
  Categories categories;
  for (auto& [value, name, count] : sorted) {
    categories.names.push_back(std::move(name));
    categories.counts.push_back(count);
  }
  return categories;
}

}  // namespace

CategoryIndex::CategoryIndex(const std::vector<std::string>& categories, bool with_values)
    : names_(categories) {
  for (size_t place = 0; place < categories.size() && with_values; ++place) {
    const std::optional<double> value = any_number(categories[place]);
    if (value && std::abs(*value) < 0x1p53) values_[*value].push_back(place);
  }
}

std::vector<size_t> CategoryIndex::find(const std::string& name, bool by_value) const {
  std::vector<size_t> places = names_.find(name);
  const std::optional<double> value = places.empty() ? any_number(name) : std::nullopt;
  if (!value) return places;
  if (by_value && values_.contains(*value)) return values_.at(*value);
  // Another locale has the other decimal mark, and may have marks between thousands.
  std::string swapped = name;
  for (char& letter : swapped)
    letter = letter == '.' || letter == ',' ? other_mark(letter) : letter;
  places = names_.find(swapped);
  for (const char decimal : {'.', ','}) {
    const std::optional<double> whole = any_number(name, decimal);
    const bool is_grouped = name.find(decimal) == std::string::npos && swapped != name;
    if (places.empty() && whole && is_grouped) places = names_.find(fmt::to_string(*whole));
  }
  return places;
}

CategoryIndexes::CategoryIndexes(const Fitted& fitted) {
  for (const auto& [name, input] : fitted.inputs) {
    for (const FittedColumn& column : input.columns) {
      if (column.kind == FittedColumn::Kind::category)
        indexes_.try_emplace(&column, column.categories, true);
    }
  }
}

const CategoryIndex* CategoryIndexes::of(const FittedColumn& column) const {
  const auto found = indexes_.find(&column);
  return found == indexes_.end() ? nullptr : &found->second;
}

Categories categories_in(TableColumn& column) {
  column.spell_numbers();
  return categories_of_texts(column, column.text_counts());
}

Categories categories_in(TableColumn& column, std::span<const int64_t> rows) {
  column.spell_numbers();
  std::vector<int64_t> uses(column.texts.size());
  for (const int64_t row : rows) ++uses[column.cells[row].text()];
  return categories_of_texts(column, uses);
}

ColumnValues category_values(TableColumn& column, const std::vector<std::string>& categories,
                             const ColumnFormat* stored, const CategoryIndex* index) {
  column.spell_numbers();
  // A run of version 1 matched numbers by value, and took `NA` for missing in any file.
  const bool is_version_1 = stored && stored->is_partial;
  const bool by_value = column.has_typed_numbers() || (stored && stored->is_typed) || is_version_1;
  const bool has_markers = column.type != CellType::text || is_version_1;
  std::optional<CategoryIndex> own_index;
  if (!index) index = &own_index.emplace(categories, by_value);
  ColumnValues values{.column = &column, .format = {.is_typed = column.has_typed_numbers()}};
  for (const std::string& text : column.texts) {
    const std::string name = category_name(text);
    const std::vector<size_t> places = index->find(name, by_value);
    const bool is_listed = places.size() == 1 && categories[places[0]] == name;
    if (!is_listed && (name.empty() || (has_markers && means_missing(name, false)))) {
      values.meanings.push_back(NAN);
    } else {
      values.meanings.push_back(places.size() == 1 ? static_cast<double>(places[0])
                                                   : unknown_category);
    }
  }
  return values;
}

}  // namespace dagweft
