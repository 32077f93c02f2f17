#include <dagweft/data/starter/column_facts.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include <dagweft/data/images/picture.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/media_folder.hpp>
#include <dagweft/data/text/ngrams.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft {
namespace {

/// Of different words among numbers, more than this many are no marks of a missing value.
constexpr size_t most_missing_words = 5;

bool is_all_digits(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// In small letters: `id` of `userId`, `USER_ID` and `userID`, but not of `VALID`.
std::string last_word_of(std::string_view name) {
  const auto is = [&](int (*test)(int), size_t at) {
    return test(static_cast<unsigned char>(name[at])) != 0;
  };
  while (!name.empty() && (name.back() == '.' || name.back() == ' ')) name.remove_suffix(1);
  size_t start = name.size();
  while (start > 0 && !is(std::ispunct, start - 1) && !is(std::isspace, start - 1)) {
    --start;
    if (start > 0 && is(std::isupper, start) && is(std::islower, start - 1)) break;
  }
  return loose_key(name.substr(start));
}

/// A number sorts by its value, and any other text before all numbers.
using CellOrder = std::pair<double, size_t>;

CellOrder order_of(const TableColumn& column, int64_t row) {
  const TableCell cell = column.cells[row];
  if (!cell.is_text()) return {cell.number(), 0};
  const std::optional<double> number = any_number(column.texts[cell.text()]);
  return number ? CellOrder(*number, 0) : CellOrder(-INFINITY, cell.text());
}

}  // namespace

bool ColumnFacts::words_may_mark_gaps() const {
  const auto has_digit = [](const std::string& word) {
    return std::ranges::any_of(word, is_digit);
  };
  return words.size() <= most_missing_words && std::ranges::none_of(words, has_digit);
}

ColumnFacts column_facts(const TableColumn& column) {
  ColumnFacts facts{survey_column(column)};
  std::vector<double> numbers;
  for (const TableCell cell : column.cells) {
    if (!cell.is_text()) numbers.push_back(cell.number());
  }
  for (const std::string& text : column.texts) {
    if (const auto number = any_number(text)) {
      // A double would take long ids that differ in their last digits for one.
      const bool is_long = text.size() > 15 && is_all_digits(text);
      is_long ? void(++facts.distinct) : numbers.push_back(*number);
      facts.has_long_ids |= is_long;
      facts.has_padded_codes |= text.size() >= 5 && text[0] == '0' && is_all_digits(text);
    } else if (!means_missing(text, facts.survey.kind() != FittedColumn::Kind::category)) {
      if (facts.words.size() <= most_missing_words) facts.words.emplace_back(trimmed(text));
      ++facts.distinct;
    }
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  facts.distinct += std::ssize(numbers);
  facts.is_whole =
      std::ranges::all_of(numbers, [](double value) { return value == std::trunc(value); });
  facts.is_flag = numbers == std::vector{0.0, 1.0};
  facts.is_unbroken = !numbers.empty() &&
                      numbers.back() - numbers.front() < 1.05 * static_cast<double>(numbers.size());
  return facts;
}

std::vector<double> amounts_in(const DataTable& table, const Json& format, TableColumn column) try {
  const ColumnContext context{
      .table = table, .settings = format, .decimal_of_file = [] { return '\0'; }};
  const FittedColumn::Kind kind = survey_column(column).kind();
  if (kind == FittedColumn::Kind::number) return number_values(context, column).all();
  if (kind == FittedColumn::Kind::date) return date_values(context, column).all();
  return {};
} catch (const Error&) {
  return {};
}

std::optional<Skew> skew_of(const std::vector<double>& values) {
  std::vector<double> present = values;
  std::erase_if(present, [](double value) { return std::isnan(value); });
  if (present.empty() || std::ranges::min(present) < 0) return std::nullopt;
  Moments moments(present[0]);
  for (const double value : present) moments.add(value);
  double cubes = 0;
  for (const double value : present)
    cubes += std::pow((value - moments.mean()) / moments.deviation(), 3);
  // Far from 0, as with timestamps, float32 would blur amounts that are not centered.
  const bool is_near_zero = moments.mean() < 20 * moments.deviation();
  if (!is_near_zero || cubes <= static_cast<double>(present.size())) return std::nullopt;
  return Skew{moments.mean(), std::ranges::max(present)};
}

int64_t free_text_length(const TableColumn& column, const ColumnFacts& facts) {
  constexpr size_t most_looked_at = 2000;
  constexpr int64_t fewest_texts = 20;
  constexpr int64_t most_ngrams = 512;
  if (facts.survey.kind() != FittedColumn::Kind::category || facts.distinct < fewest_texts)
    return 0;
  Sizes lengths;
  int64_t phrases = 0;
  std::map<std::string, int64_t> counts;
  for (size_t at = 0; at < column.texts.size(); at += 1 + column.texts.size() / most_looked_at) {
    const std::string_view text = trimmed(column.texts[at]);
    if (text.empty()) continue;
    const std::vector<std::string> words = split_into_words(text);
    lengths.push_back(std::ssize(words));
    for (const std::string& word : words) counts[word] += !is_all_digits(word);
    // An identifier has no spaces either, but its parts are ASCII.
    const auto is_foreign = std::not_fn(tokenizers::is_ascii);
    phrases +=
        text.find(' ') != std::string_view::npos || std::ranges::count_if(words, is_foreign) > 3;
  }
  // Texts such as `Order 17` share too few words to learn anything from.
  const auto is_shared = [](const auto& word) { return word.second > 1; };
  if (phrases * 2 <= std::ssize(lengths) || std::ranges::count_if(counts, is_shared) < 5) return 0;
  std::ranges::sort(lengths);
  // Short phrases that repeat, such as the names of cities, are categories.
  const bool are_long = lengths[lengths.size() / 2] >= 5 && facts.distinct > 100;
  if (!facts.is_mostly_distinct() && !are_long) return 0;
  return std::min(most_ngrams, (2 * lengths[lengths.size() * 19 / 20] + 8) / 8 * 8);
}

NameHint hint_in_name(const std::string& name) {
  static const std::set<std::string> codes = {"id", "code", "zip", "zipcode", "postcode", "plz"};
  static const std::set<std::string> serials = {"no",  "nr",    "number",   "key",
                                                "row", "rowid", "rownames", "uuid"};
  const std::string word = last_word_of(name);
  const std::string whole = loose_key(name);
  if (codes.contains(word) || name.starts_with("id_")) return NameHint::code;
  const bool is_serial =
      serials.contains(word) || whole == "index" || whole == "unnamed:0" || name.ends_with('#');
  return is_serial ? NameHint::serial : NameHint::none;
}

std::string common_unit(const TableColumn& column) {
  constexpr int64_t least_values = 6;
  constexpr size_t longest_unit = 12;
  const ColumnSurvey survey = survey_column(column);
  if (survey.words < survey.filled()) return {};
  std::string_view unit;
  int64_t values = 0;
  size_t words = 0;
  bool are_amounts = false;
  for (const std::string& text : column.texts) {
    const std::optional<Quantity> quantity = quantity_in(text);
    if (!quantity) {
      words += !means_missing(text, true);
      continue;
    }
    if (values++ > 0 && quantity->unit != unit) return {};
    unit = quantity->unit;
    // Whole numbers after a word are codes, such as `Room 12`, and so is `v1.2`.
    const bool has_marks = quantity->number.find_first_of(".,") != std::string_view::npos;
    are_amounts |= !quantity->has_unit_first || (has_marks && unit.size() > 1);
  }
  if (values < least_values || words > most_missing_words || !are_amounts) return {};
  const bool is_word =
      unit.size() <= longest_unit && !std::ispunct(static_cast<unsigned char>(unit[0]));
  return is_word ? std::string(unit) : "";
}

bool gives_away(const TableColumn& feature, const TableColumn& target, bool target_has_classes,
                std::span<const int64_t> shuffled_rows) {
  constexpr size_t least_rows = 50;
  std::vector<std::pair<CellOrder, CellOrder>> rows;
  rows.reserve(shuffled_rows.size());
  for (const int64_t row : shuffled_rows)
    rows.emplace_back(order_of(feature, row), order_of(target, row));
  if (rows.size() < least_rows) return false;
  const auto jumps = [&] {
    double sum = 0;
    for (size_t at = 1; at < rows.size(); ++at) {
      const CellOrder& before = rows[at - 1].second;
      const CellOrder& after = rows[at].second;
      sum += target_has_classes ? before != after : std::abs(before.first - after.first);
    }
    return sum;
  };
  // In the order of such a feature, the target hardly changes from one row to the next.
  const double by_chance = jumps();
  std::ranges::stable_sort(rows, {}, &std::pair<CellOrder, CellOrder>::first);
  return jumps() < 0.06 * by_chance;
}

Sizes typical_image_shape(const DataTable& table, const TableColumn& column) {
  constexpr int64_t largest_image_side = 64;
  constexpr int64_t looked_at = 25;
  const std::vector<std::string> files = media_files(table, column);
  require_whole_pictures(files, 0);
  Sizes heights;
  Sizes widths;
  int64_t channels = 1;
  for (int64_t row = 0; row < table.rows(); row += 1 + table.rows() / looked_at) {
    const Picture picture = decode_picture(files[row]);
    heights.push_back(picture.height);
    widths.push_back(picture.width);
    if (picture.channels > 2) channels = 3;
  }
  std::ranges::sort(heights);
  std::ranges::sort(widths);
  const int64_t height = heights[heights.size() / 2];
  const int64_t width = widths[widths.size() / 2];
  const int64_t longer = std::max({height, width, largest_image_side});
  const auto side = [&](int64_t length) {
    return std::max<int64_t>(1, length * largest_image_side / longer);
  };
  return {channels, side(height), side(width)};
}

}  // namespace dagweft
