#include <dagweft/data/tables/files/totals.hpp>

#include <algorithm>
#include <cmath>

namespace dagweft {
namespace {

constexpr std::array decimal_marks = {'.', ','};

/// Allows for rounding, since a spreadsheet sums its cells before it rounds them for the file.
bool nearly_equal(double a, double b) { return std::abs(a - b) <= 0.005 * std::abs(b); }

}  // namespace

void ColumnTotals::Sum::add(double value, int64_t times) {
  if (!std::isfinite(value) || times == 0) return;
  total += value * static_cast<double>(times);
  largest = std::max(largest, std::abs(value));
  count += times;
}

void ColumnTotals::add(const DataTable& part, int64_t rows) {
  for (size_t index = 0; index < sums_.size(); ++index) {
    const TableColumn& column = part.columns[index];
    auto [with_point, with_comma] = sums_[index];
    std::vector<int64_t> uses(column.texts.size());
    for (int64_t row = 0; row < rows; ++row) {
      if (column.cells[row].is_text()) {
        ++uses[column.cells[row].text()];
      } else {
        with_point.add(column.number_at(row).under('.'), 1);
        with_comma.add(column.number_at(row).under(','), 1);
      }
    }
    for (size_t text = 0; text < uses.size(); ++text) {
      with_point.add(any_number(column.texts[text], '.').value_or(NAN), uses[text]);
      with_comma.add(any_number(column.texts[text], ',').value_or(NAN), uses[text]);
    }
    sums_[index] = {with_point, with_comma};
  }
}

bool ColumnTotals::remove_if_totals(DataTable& part, int64_t row_number) {
  const int64_t row = std::ranges::find(part.row_numbers, row_number) - part.row_numbers.begin();
  if (row == part.rows()) return false;
  add(part, row);
  bool has_sum = false;
  bool has_other = false;
  bool is_beyond_chance = false;
  for (size_t index = 0; index < sums_.size(); ++index) {
    const std::string text = part.columns[index].text_at(row);
    bool fits = !any_number(text);
    for (size_t mark = 0; mark < decimal_marks.size(); ++mark) {
      const Sum& sum = sums_[index][mark];
      const double value = any_number(text, decimal_marks[mark]).value_or(NAN);
      const bool is_sum = sum.count > 1 && nearly_equal(value, sum.total);
      fits |= is_sum || nearly_equal(value * static_cast<double>(sum.count), sum.total);
      has_sum |= is_sum && value != 0;
      is_beyond_chance |= is_sum && std::abs(value) > 3 * sum.largest;
    }
    has_other |= !fits;
  }
  // A matching sum that is much larger than any cell above is proof enough, and other cells may
  // then be ratios or counts. Otherwise every cell must be a sum or a mean.
  if (!is_beyond_chance && (!has_sum || has_other)) return false;
  std::vector<bool> kept(part.rows(), true);
  kept[row] = false;
  part.keep_rows(kept);
  return true;
}

}  // namespace dagweft
