// The decimal mark and the unit of a column of numbers.

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/tables/column_values.hpp>
#include <dagweft/data/tables/setting_error.hpp>

namespace dagweft {
namespace {

constexpr std::string_view percent = "%";
constexpr std::string_view seconds = "s";
constexpr const char* decimal_help =
    R"(say which is the decimal mark: "table": {"decimal": ","} or "." in `data`)";

/// Positive if the text is a number only with a decimal comma, and negative if only with a decimal
/// point.
int vote_of(std::string_view text) {
  if (text.find_first_of(".,") == std::string_view::npos) return 0;
  const bool has_point_reading = any_number(text, '.').has_value();
  const bool has_comma_reading = any_number(text, ',').has_value();
  // No one writes dollars or pounds to three places after a comma.
  const bool is_money = text.find(',') != std::string_view::npos &&
                        (sign_of_unit(text) == "$" || sign_of_unit(text) == "£");
  return int{has_comma_reading && !(has_point_reading && is_money)} - int{has_point_reading};
}

bool is_ambiguous(std::string_view text) {
  return text.find_first_of(".,") != std::string_view::npos && vote_of(text) == 0 &&
         any_number(text, '.') != any_number(text, ',');
}

/// What a column's own cells say of its decimal mark.
struct Marks {
  int64_t votes = 0;
  bool has_point = false;  ///< Among plain numbers.
  bool has_comma = false;
  std::optional<int64_t> ambiguous_row;

  explicit Marks(const TableColumn& column) {
    if (column.has_typed_numbers()) return;
    int64_t points = 0;
    int64_t commas = 0;
    int64_t ambiguous = 0;
    for (const Spelling spelling : column.spellings) {
      points += spelling.has_point;
      commas += spelling.has_comma;
      ambiguous += spelling.is_ambiguous;
      votes += int{!spelling.is_ambiguous} * (int{spelling.has_comma} - int{spelling.has_point});
    }
    has_point = points > 0;
    has_comma = commas > 0;
    if (ambiguous > 0) {
      const auto test = [](Spelling each) -> bool { return each.is_ambiguous; };
      ambiguous_row = std::ranges::find_if(column.spellings, test) - column.spellings.begin();
    }
    if (column.texts.size() == 1) return;
    const std::vector<int64_t> uses = column.text_counts();
    for (size_t text = 0; text < uses.size(); ++text)
      votes += uses[text] * vote_of(column.texts[text]);
    if (ambiguous_row) return;
    ambiguous_row = column.find_text([&](size_t text) { return is_ambiguous(column.texts[text]); });
  }

  char shown() const { return votes == 0 ? 0 : (votes > 0 ? ',' : '.'); }
};

TableSettingError not_a_number(const DataTable& table, const TableColumn& column, int64_t row,
                               char decimal) {
  const std::string text = column.text_at(row);
  if (any_number(text, decimal))
    return TableSettingError(table.cell_error(column, row, "is not a finite number"));
  if (any_number(text)) {
    return TableSettingError(table.cell_error(
        column, row, fmt::format("is not a number where `{}` marks decimals", decimal),
        "write all numbers of the column alike"));
  }
  return TableSettingError(
      table.cell_error(column, row, "is not a number",
                       "correct it, remove a row of units or totals, list the text in "
                       "`data.table.missing`, or list the column as `categorical`"));
}

void note_range(ColumnValues& values) {
  double least = INFINITY;
  double most = 0;
  bool is_whole = true;
  for (size_t row = 0; row < values.column->cells.size(); ++row) {
    const double size = std::abs(values[row]);
    if (!(size > 0)) continue;
    least = std::min(least, size);
    most = std::max(most, size);
    is_whole = is_whole && size == std::trunc(size);
  }
  values.format.least = std::min(least, most);
  values.format.most = most;
  values.format.is_whole = is_whole;
}

ColumnValues read_numbers(const ColumnContext& context, const TableColumn& column,
                          const Marks& marks, char decimal) {
  const auto refuse = [&](int64_t row) { throw not_a_number(context.table, column, row, decimal); };
  ColumnValues values = read_texts(
      column, [&](size_t text) { return any_number(column.texts[text], decimal); }, refuse);
  // A run of version 1 read a duration as its count of ticks.
  const bool counts_ticks = context.stored && context.stored->is_partial;
  const double divisor = counts_ticks ? 1 : column.ticks_per_second;
  if (divisor != 1 || (decimal == '.' ? marks.has_comma : marks.has_point)) {
    for (double& meaning : values.meanings) meaning /= divisor;
    values.numbers.resize(column.cells.size());
    for (size_t row = 0; row < column.cells.size(); ++row) {
      values.numbers[row] = column.number_at(row).under(decimal) / divisor;
      if (std::isnan(values.numbers[row]) && !column.cells[row].is_text()) refuse(row);
    }
  }
  return values;
}

/// Whether that size is within a factor of those that training had.
bool is_like_training(double size, const ColumnFormat& stored, double factor) {
  return size >= stored.least / factor && size <= stored.most * factor;
}

/// Chooses the decimal mark of a column whose marks are all ambiguous, as in `1.234`. Gives 0 if
/// any doubt remains.
class MarkChoice {
 public:
  MarkChoice(const ColumnContext& context, const TableColumn& column, const Marks& marks)
      : context_(context),
        column_(column),
        marks_(marks),
        shown_(context.decimal_of_file()),
        customary_(context.table.separator == ';' ? ',' : '.') {
    const std::string text = column.text_at(*marks.ambiguous_row);
    if (!marks.has_point || !marks.has_comma) written_ = text[text.find_first_of(".,")];
  }

  char decimal() const {
    if (!context_.stored) return at_first();
    return context_.stored->is_partial ? for_version_1() : after_training(*context_.stored);
  }

 private:
  char of_file() const { return shown_ ? shown_ : customary_; }

  /// The file's other columns can confirm what this one's cells suggest, but never overrule them.
  char at_first() const {
    if (!written_ || of_file() == '?') return 0;
    if (written_ != of_file()) return suggests_thousands() ? of_file() : 0;
    return written_ == context_.table.separator ? 0 : written_;
  }

  /// Whether there are whole numbers in the hundreds, but none without a mark in the thousands.
  bool suggests_thousands() const {
    std::set<double> hundreds;
    for (size_t row = 0; row < column_.cells.size(); ++row) {
      const double size = std::abs(column_.cells[row].number());
      if (column_.spellings[row].mark() || !(size >= 100)) continue;
      if (size >= 1000) return false;
      hundreds.insert(size);
    }
    return hundreds.size() > 1;
  }

  char for_version_1() const {
    if (shown_ == '.' || shown_ == ',') return shown_;
    return written_ == customary_ ? written_ : 0;
  }

  char after_training(const ColumnFormat& stored) const {
    const bool is_same_locale = shown_ ? shown_ == stored.decimal
                                       : stored.decimal && (!context_.has_other_separator() ||
                                                            customary_ == stored.decimal);
    const char expected = is_same_locale ? stored.decimal : of_file();
    if (const char sized = by_size(stored)) {
      const bool is_decimal_mark = sized == written_ && !is_same_locale;
      return sized == expected || sized == stored.decimal || is_decimal_mark ? sized : 0;
    }
    if (is_same_locale) return stored.decimal;
    return shown_ || !stored.decimal ? at_first() : 0;
  }

  /// The mark under which the numbers are like those of training, if just one is.
  char by_size(const ColumnFormat& stored) const {
    const auto fits = [&](char decimal) {
      ColumnValues values = read_numbers(context_, column_, marks_, decimal);
      note_range(values);
      const ColumnFormat& read = values.format;
      return is_like_training(read.most, stored, 10) && (read.is_whole || !stored.is_whole);
    };
    const bool point_fits = fits('.');
    return point_fits == fits(',') ? 0 : (point_fits ? '.' : ',');
  }

  const ColumnContext& context_;
  const TableColumn& column_;
  const Marks& marks_;
  char shown_;
  char customary_;
  char written_ = 0;
};

/// 0 if no cell has a mark.
char decimal_of(const ColumnContext& context, const TableColumn& column, const Marks& marks) {
  if (context.above && context.above->decimal) return context.above->decimal;
  if (!marks.ambiguous_row) return marks.shown();
  if (const Json& given = context.settings["decimal"]; given.is_text()) return given.text()[0];
  if (const char decimal =
          marks.shown() ? marks.shown() : MarkChoice(context, column, marks).decimal())
    return decimal;
  throw TableSettingError(context.table.cell_error(
      column, *marks.ambiguous_row, "is ambiguous: its mark may stand before decimals or thousands",
      decimal_help));
}

/// The first row that holds a number other than 0, and passes the test.
std::optional<int64_t> find_nonzero(const ColumnValues& values,
                                    const std::function<bool(TableCell)>& test) {
  const std::vector<TableCell>& cells = values.column->cells;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (std::abs(values[row]) > 0 && test(cells[row])) return row;
  }
  return std::nullopt;
}

/// A cell may omit its currency sign, but not its percent sign, which changes the value.
std::string unit_of(const DataTable& table, const ColumnValues& values) {
  const TableColumn& column = *values.column;
  if (column.type == CellType::duration) return std::string(seconds);
  const auto sign_at = [&](size_t text) { return sign_of_unit(column.texts[text]); };
  const auto first = column.find_text([&](size_t text) { return !sign_at(text).empty(); });
  if (!first) return {};
  const std::string_view unit = sign_at(column.cells[*first].text());
  auto other = column.find_text(
      [&](size_t text) { return !sign_at(text).empty() && sign_at(text) != unit; });
  const auto lacks_sign = [&](TableCell cell) {
    return !cell.is_text() || sign_at(cell.text()) != unit;
  };
  if (!other && unit == percent) other = find_nonzero(values, lacks_sign);
  if (!other) return std::string(unit);
  throw table.cell_error(
      column, *other, fmt::format("is not in `{}`, as row {} is", unit, table.row_numbers[*first]),
      "write the whole column in one unit");
}

bool has_unit_of(const ColumnFormat& read, const ColumnFormat& stored) {
  if (stored.is_partial || read.most == 0) return true;
  if (!read.unit.empty() && !stored.unit.empty()) return false;
  const std::string& unit = read.unit.empty() ? stored.unit : read.unit;
  if (unit != percent) return unit != seconds;
  // `12%` is 0.12, but a file without the sign may hold either that or 12.
  const double otherwise = read.most * (read.unit.empty() ? 0.01 : 100);
  return is_like_training(read.most, stored, 2) && !is_like_training(otherwise, stored, 2);
}

std::string described_unit(const std::string& unit) {
  if (unit == seconds) return "durations";
  return unit.empty() ? "plain numbers" : fmt::format("numbers in `{}`", unit);
}

}  // namespace

char shown_decimal(std::span<TableColumn* const> columns) {
  char shown = 0;
  for (const TableColumn* column : columns) {
    if (const char own = Marks(*column).shown()) shown = !shown || shown == own ? own : '?';
  }
  return shown;
}

ColumnValues number_values(const ColumnContext& context, const TableColumn& column) {
  const Marks marks(column);
  const char decimal = column.has_typed_numbers() ? 0 : decimal_of(context, column, marks);
  ColumnValues values = read_numbers(context, column, marks, decimal ? decimal : '.');
  ColumnFormat& format = values.format;
  format.decimal = decimal;
  format.unit = unit_of(context.table, values);
  if (context.stored && context.stored->unit == format.unit) return values;
  note_range(values);
  if (!context.stored || has_unit_of(format, *context.stored)) return values;
  throw context.table.cell_error(
      column, find_nonzero(values, [](TableCell) { return true; }).value_or(0),
      fmt::format("is among {}, but training had {}", described_unit(format.unit),
                  described_unit(context.stored->unit)),
      "write the column as it was in training");
}

}  // namespace dagweft
