// Continues training from weights that were already fitted to these columns.

#include <algorithm>
#include <numeric>
#include <ranges>

#include <fmt/format.h>

#include <dagweft/data/input_uses.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/category_room.hpp>
#include <dagweft/data/tables/fit_columns.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

/// Those of the rows' categories that `known` lacks, the commonest first.
std::vector<std::string> new_categories(TableColumn& column, const FittedColumn& known, Rows rows) {
  const ColumnValues values =
      category_values(column, known.categories, known.format ? &*known.format : nullptr);
  std::vector<int64_t> unknown_rows;
  std::ranges::copy_if(rows, std::back_inserter(unknown_rows),
                       [&](int64_t row) { return values[row] == unknown_category; });
  const Categories found = categories_in(column, unknown_rows);
  std::vector<size_t> order(found.names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t at) { return found.counts[at]; });
  std::vector<std::string> names;
  names.reserve(order.size());
  for (const size_t at : order) names.push_back(found.names[at]);
  return names;
}

void add_categories(const OpenTable& open, const InputSpec& input, std::vector<std::string> names,
                    int64_t room, FittedColumn& column) {
  names.resize(std::min(std::ssize(names), room));
  if (names.empty()) return;
  open.job.note(fmt::format("{}: `{}` gains the categories {}", open.table.name, column.name,
                            listed_names(names)));
  column.categories.insert(column.categories.end(), names.begin(), names.end());
  if (input.dtype == DType::float32) column.unseen -= std::ssize(names);
}

}  // namespace

std::vector<std::string> inherit_classes(const OpenTable& open, const InputSpec& label,
                                         const std::vector<std::string>& present) {
  std::vector<std::string> classes = open.job.inherited(label).classes;
  if (classes.empty()) return present;
  const NameIndex known(classes);
  std::vector<std::string> added = present;
  std::erase_if(added, [&](const std::string& name) { return known.find(name).size() == 1; });
  if (added.size() == present.size() && added.size() == classes.size()) {
    open.job.note(fmt::format("{}: the classes of `{}` take the places of {}", open.table.name,
                              label.name, listed_names(classes)));
    return present;
  }
  if (std::ssize(classes) + std::ssize(added) <=
      label.index_count(0).value_or(std::ssize(classes))) {
    classes.insert(classes.end(), added.begin(), added.end());
    return classes;
  }
  throw Error(fmt::format("{}: the weights have no output for {}; their classes are {}",
                          open.table.name, listed_names(added), listed_names(classes)),
              label.span,
              fmt::format("give the last layer an output for each class, and start it anew with {}",
                          vocabulary().fresh));
}

FittedInput inherit_columns(const OpenTable& open, const InputSpec& input, Rows rows) {
  FittedInput fitted = open.job.inherited(input);
  const std::vector<TableColumn*> columns = open.choice.of(input);
  if (input.is_target && !fitted.classes.empty() && columns.size() == 1) {
    FittedColumn& column = fitted.columns[0];
    std::vector<std::string> present = input.stated_categories();
    if (present.empty()) {
      present = new_categories(*columns[0], column, rows);
      // `present` has only the new classes. Add one that the weights know, if the rows have any, to
      // show that the task is the same.
      const ColumnValues labels = open.reader.values_of(*columns[0], column);
      const auto known = std::ranges::find_if(rows, [&](int64_t row) { return labels[row] >= 0; });
      std::ranges::sort(present);
      if (known != rows.end())
        present.push_back(fitted.classes[static_cast<size_t>(labels[*known])]);
    }
    fitted.classes = column.categories = inherit_classes(open, input, present);
    return fitted;
  }
  // A new category starts with a copy of the unknown category's weights, so it can be added only if
  // those can be found.
  const bool may_grow =
      !input.is_target &&
      (input.dtype == DType::int32 || !linear_readers(open.job.request->network, input).empty());
  for (size_t index = 0; index < columns.size(); ++index) {
    FittedColumn& column = fitted.columns[index];
    if (input["values"].is_object()) column.categories = input.stated_categories();
    const int64_t room = room_for_new_categories(input, fitted.columns, index);
    if (!may_grow || room == 0 || column.categories.empty()) continue;
    add_categories(open, input, new_categories(*columns[index], column, rows), room, column);
  }
  return fitted;
}

}  // namespace dagweft
