#pragma once

#include <dagweft/runtime/predict/columns.hpp>

namespace dagweft {

/// Writes predictions as tables, a row a sample; or a row a step, if an output is ragged. It refers
/// to both of its arguments, and keeps the layout of one table for the next.
class PredictionTable {
 public:
  PredictionTable(const LoadedModel& loaded, Predictor& predictor)
      : loaded_(loaded), predictor_(predictor) {}

  Predictor& predictor() const { return predictor_; }
  /// Samples' ids, if they have any, go first, under `id_heading`.
  void begin(TableWriter& out, std::string id_heading);
  void add(const Batch& batch, const std::vector<OutputRows>& outputs);

 private:
  /// All that the layout depends on.
  struct Form {
    DimensionSizes sizes;
    std::string id_heading;  ///< Empty without ids.
    bool has_steps;
    bool has_notes;

    bool operator==(const Form&) const = default;
  };

  void lay_out(const Form& form, const Batch& batch, const std::vector<OutputRows>& outputs);

  const LoadedModel& loaded_;
  Predictor& predictor_;
  std::optional<Form> form_;
  std::vector<OutputColumns> columns_;
  std::vector<std::string> headings_;
  // Of the present table.
  TableWriter* out_ = nullptr;
  std::string id_heading_;
  int64_t samples_ = 0;  ///< Written so far.
};

}  // namespace dagweft
