#include <dagweft/data/tables/column_values.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/data/media_names.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/dates.hpp>

namespace dagweft {

FittedColumn::Kind ColumnSurvey::kind() const {
  using Kind = FittedColumn::Kind;
  if (numbers * 2 >= filled()) return Kind::number;
  if (booleans * 10 > filled() * 9) return Kind::boolean;
  if (dates * 2 > filled()) return Kind::date;
  if (times * 2 > filled()) return Kind::time;
  if (sounds * 2 > filled()) return Kind::sound;
  return images * 2 > filled() ? Kind::image : Kind::category;
}

ColumnSurvey survey_column(const TableColumn& column) {
  ColumnSurvey survey{.numbers = std::ssize(column.cells)};
  const auto tally_of = [&](const std::string& text) -> int64_t& {
    if (means_missing(text, true)) return survey.missing;
    if (!column.has_typed_numbers() && written_date(text)) return survey.dates;
    if (any_number(text)) return survey.numbers;
    if (boolean_value(text)) return survey.booleans;
    if (clock_value(text)) return survey.times;
    const std::optional<FittedColumn::Kind> media = media_kind(trimmed(text));
    if (!media) return survey.words;
    return media == FittedColumn::Kind::image ? survey.images : survey.sounds;
  };
  const std::vector<int64_t> counts = column.text_counts();
  for (size_t text = 0; text < counts.size(); ++text) {
    survey.numbers -= counts[text];
    tally_of(column.texts[text]) += counts[text];
  }
  return survey;
}

std::vector<double> ColumnValues::all() const {
  std::vector<double> values(column->cells.size());
  for (size_t row = 0; row < values.size(); ++row) values[row] = (*this)[row];
  return values;
}

ColumnValues read_texts(const TableColumn& column,
                        const std::function<std::optional<double>(size_t)>& read,
                        const std::function<void(int64_t)>& refuse) {
  ColumnValues values{&column, std::vector<double>(column.texts.size())};
  const auto bad = column.find_text([&](size_t text) {
    values.meanings[text] = read(text).value_or(NAN);
    return !std::isfinite(values.meanings[text]) && !means_missing(column.texts[text], true);
  });
  if (bad) refuse(*bad);
  return values;
}

ColumnValues boolean_values(const ColumnContext& context, const TableColumn& column) {
  const auto refuse = [&](int64_t row) {
    throw context.table.cell_error(column, row, "is neither true nor false");
  };
  const auto reading = [&](size_t text) {
    const std::optional<double> value = boolean_value(column.texts[text]);
    return value ? value : any_number(column.texts[text]);
  };
  ColumnValues values = read_texts(column, reading, refuse);
  for (int64_t row = 0; row < context.table.rows(); ++row) {
    if (!std::isnan(values[row]) && values[row] != 0 && values[row] != 1) refuse(row);
  }
  return values;
}

}  // namespace dagweft
