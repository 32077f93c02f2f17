#pragma once

#include <iosfwd>

#include <dagweft/runtime/predict/columns.hpp>

namespace dagweft {

/// Writes predictions as CSV, a row a sample; or a row a step, if an output is ragged.
class PredictionTable {
 public:
  /// Samples' ids, if they have any, go first, under `id_heading`.
  PredictionTable(std::ostream& out, const LoadedModel& loaded, const Predictor& predictor,
                  std::string id_heading)
      : out_(out), loaded_(loaded), predictor_(predictor), id_heading_(std::move(id_heading)) {}

  void add(const Batch& batch, const std::vector<OutputRows>& outputs);

 private:
  void start(const Batch& batch, const std::vector<OutputRows>& outputs);

  std::ostream& out_;
  const LoadedModel& loaded_;
  const Predictor& predictor_;
  std::string id_heading_;
  std::vector<OutputColumns> columns_;
  int64_t samples_ = 0;  ///< Written so far.
};

}  // namespace dagweft
