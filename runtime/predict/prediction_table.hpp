#pragma once

#include <dagweft/runtime/predict/columns.hpp>

namespace dagweft {

/// Writes predictions as tables, a row a sample; or a row a step, if an output is ragged. It refers
/// to both of its arguments, and keeps the layout of one table for the next.
class PredictionTable {
 public:
  PredictionTable(const LoadedModel& loaded, const Predictor& predictor)
      : loaded_(loaded), predictor_(predictor) {}

  /// Samples' ids, if they have any, go first.
  void begin(TableWriter& out);
  void add(const Batch& batch, const std::vector<OutputRows>& outputs);

 private:
  /// All that the layout depends on.
  struct Form {
    std::vector<Sizes> shapes;  ///< Of each output, for one sample or step.
    std::vector<std::string> id_headings;
    bool has_steps;
    bool has_notes;

    bool operator==(const Form&) const = default;
  };

  void lay_out(const Form& form, const Batch& batch);

  const LoadedModel& loaded_;
  const Predictor& predictor_;
  std::optional<Form> form_;
  std::vector<OutputColumns> columns_;
  std::vector<std::string> headings_;
  // Of the present table.
  TableWriter* out_ = nullptr;
  int64_t samples_ = 0;  ///< Written so far.
};

}  // namespace dagweft
