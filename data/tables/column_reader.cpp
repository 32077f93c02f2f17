#include <dagweft/data/tables/column_reader.hpp>

#include <algorithm>
#include <map>
#include <set>

#include <dagweft/data/tables/categories.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

using Kind = FittedColumn::Kind;

/// Whether it holds just two values, such as 1 and 2 or -1 and 1, which a binary loss needs mapped
/// to 0 and 1.
bool holds_two_labels(const TableColumn& column) {
  std::set<double> labels;
  for (size_t row = 0; row < column.cells.size() && labels.size() <= 2; ++row) {
    if (const auto label = any_number(column.text_at(row))) labels.insert(*label);
  }
  return labels.size() == 2 && (*labels.begin() < 0 || *labels.rbegin() > 1);
}

ColumnValues values_by_kind(const ColumnContext& context, TableColumn& column,
                            const FittedColumn& fitted, const CategoryIndexes* indexes) {
  switch (fitted.kind) {
    case Kind::number: return number_values(context, column);
    case Kind::boolean: return boolean_values(context, column);
    case Kind::date: return date_values(context, column);
    case Kind::time: return time_values(context, column);
    default:
      return category_values(column, fitted.categories, context.stored,
                             indexes ? indexes->of(fitted) : nullptr);
  }
}

}  // namespace

Kind ColumnReader::kind_of(const InputSpec& input, const TableColumn& column) const {
  const ColumnSurvey survey = survey_column(column);
  const Kind kind = survey.kind();
  if (kind == Kind::image) return input.shape.size() < 2 ? Kind::category : kind;
  if (choice_.is_categorical(input, column)) return Kind::category;
  if (kind == Kind::sound) return input.is_single() ? Kind::category : kind;
  // An empty column becomes a category with no known values, so whatever a later file holds there
  // reads as unknown.
  if (survey.filled() == 0 && !input.is_target && !input.is_single()) return Kind::category;
  if ((kind == Kind::date || kind == Kind::time) && input.dtype != DType::float32)
    return Kind::category;
  if (!input.is_target || !input.is_single()) return kind;
  // A target with two values is a category, so that predictions use its own labels.
  const bool has_classes = kind == Kind::boolean || (kind == Kind::number && input.is_yes_or_no() &&
                                                     holds_two_labels(column));
  return has_classes ? Kind::category : kind;
}

ColumnValues ColumnReader::values_of(TableColumn& column, const FittedColumn& fitted) {
  ColumnFormat* above = nullptr;
  if (job_.formats_above && fitted.kind != Kind::category) {
    const std::scoped_lock lock(formats_mutex_);
    above = &(*job_.formats_above)[column.name];
  }
  ColumnValues values = values_by_kind({.table = table_,
                                        .settings = job_.settings["table"],
                                        .stored = fitted.format ? &*fitted.format : nullptr,
                                        .above = above,
                                        .decimal_of_file = [this] { return decimal_of_file(); }},
                                       column, fitted, job_.category_indexes.get());
  if (values.format.decimal || values.format.date_mark) {
    values.format.separator = table_.separator;
    if (above) *above = values.format;
  }
  return values;
}

std::vector<ColumnValues> ColumnReader::values_of(const std::vector<TableColumn*>& columns,
                                                  const std::vector<FittedColumn>& fitted) {
  // The threads read each other's columns, so every change to a column is made before they start.
  for (size_t index = 0; index < columns.size(); ++index) {
    const Kind kind = fitted[index].kind;
    if (kind != Kind::number && kind != Kind::boolean) columns[index]->spell_numbers();
  }
  const bool has_twins = std::set(columns.begin(), columns.end()).size() < columns.size();
  const bool is_short = table_.rows() < few_table_rows;
  std::vector<ColumnValues> values(columns.size());
  run_jobs(std::ssize(columns), has_twins || is_short ? 1 : job_.request->threads,
           [&](int64_t index) { values[index] = values_of(*columns[index], fitted[index]); });
  return values;
}

/// The columns of numbers whose decimal marks show the file's locale. If the training file mixed
/// its marks, it had no locale, and only a column whose mark has changed since then counts.
std::vector<TableColumn*> ColumnReader::telling_columns() const {
  std::vector<TableColumn*> columns;
  std::map<TableColumn*, char> stored_marks;
  std::set<char> marks;
  for (const InputSpec& input : job_.inputs) {
    if (!input.is_wanted) continue;
    const std::vector<TableColumn*> own = choice_.of(input);
    const std::vector<FittedColumn>& fitted = choice_.fitted_columns(input);
    for (size_t index = 0; index < own.size(); ++index) {
      const bool is_fitted = index < fitted.size();
      if ((is_fitted ? fitted[index].kind : kind_of(input, *own[index])) != Kind::number) continue;
      columns.push_back(own[index]);
      if (!is_fitted || !fitted[index].format || !fitted[index].format->decimal) continue;
      marks.insert(stored_marks[own[index]] = fitted[index].format->decimal);
    }
  }
  const auto is_unchanged = [&](TableColumn* column) {
    return shown_decimal({&column, 1}) == stored_marks[column];
  };
  if (marks.size() > 1) std::erase_if(columns, is_unchanged);
  return columns;
}

char ColumnReader::decimal_of_file() {
  std::call_once(has_decimal_of_file_,
                 [this] { decimal_of_file_ = shown_decimal(telling_columns()); });
  return decimal_of_file_;
}

}  // namespace dagweft
