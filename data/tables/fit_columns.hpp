#pragma once

#include <dagweft/data/tables/column_reader.hpp>

namespace dagweft {

/// What fitting works on. It refers to all four.
struct OpenTable {
  const ReadJob& job;
  const DataTable& table;
  const ColumnChoice& choice;
  ColumnReader& reader;
};

/// The formats, categories and fills of those rows, and the scaling of a flat input that is
/// standardized.
FittedInput fit_columns(const OpenTable& open, const InputSpec& input, Rows rows);

/// For weights that were trained on these columns: all that was fitted then, with the new
/// categories of those rows where the model has room for them.
FittedInput inherit_columns(const OpenTable& open, const InputSpec& input, Rows rows);

/// For a label, the classes that the weights were trained on, and after them the new ones among
/// `present`. Just `present` if the weights have no classes, or are given a whole new set.
std::vector<std::string> inherit_classes(const OpenTable& open, const InputSpec& label,
                                         const std::vector<std::string>& present);

}  // namespace dagweft
