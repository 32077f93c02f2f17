#pragma once

#include <dagweft/data/tables/column_choice.hpp>
#include <dagweft/data/text/text_inputs.hpp>

namespace dagweft {

/// The inputs that are made of the tokens or n-grams of a table's texts. It refers to its
/// arguments.
class TextColumns {
 public:
  TextColumns(const ReadJob& job, const DataTable& table, const ColumnChoice& choice)
      : job_(job), table_(table), choice_(choice) {}

  /// Whether it makes that input, which the other functions need.
  bool makes(const InputSpec& input) const { return text_input_of(job_, input) != nullptr; }

  /// One, or a pair.
  std::vector<TableColumn*> columns_of(const InputSpec& input) const;
  /// For each row, whether none of its texts is blank.
  std::vector<bool> complete_rows(const InputSpec& input) const;
  SharedSamples samples(const InputSpec& input);

 private:
  TokenSamples tokenize(const InputSpec& input) const;

  const ReadJob& job_;
  const DataTable& table_;
  const ColumnChoice& choice_;
  std::map<std::string, TokenSamples> made_;
};

}  // namespace dagweft
