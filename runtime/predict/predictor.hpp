#pragma once

#include <dagweft/runtime/batching/batch_plan.hpp>
#include <dagweft/runtime/predict/output_rows.hpp>
#include <dagweft/runtime/predict/prediction.hpp>
#include <dagweft/runtime/program_cache.hpp>

namespace dagweft {

/// Computes a model's outputs in inference mode. They are calibrated, and in the user's units where
/// they have them.
class Predictor {
 public:
  /// Throws an Error unless each output has a row for each sample.
  explicit Predictor(LoadedModel& loaded, PredictOptions options = {});

  const PredictOptions& options() const { return options_; }
  /// The model's outputs, and then those that the options add.
  const std::vector<Prediction>& predictions() const { return predictions_; }
  /// What it computes at that network's sizes, or that batch's.
  PredictingGraph graph_of(Network network) const;
  PredictingGraph graph_for(const Batch& batch) const;

  /// Hands over all samples in order, some at a time, with the rows of each of `predictions()`.
  /// They have `doubles` where their units need them, and NaN or -1 for a sample that is
  /// unanswerable.
  using Consume = std::function<void(const Batch& batch, const std::vector<OutputRows>& outputs)>;
  void predict(const Dataset& data, const Consume& consume, const Notify& note = {});
  /// A ragged output comes with an array `NAME.lengths`. `also` sees the rows as they come.
  Arrays predict_arrays(const Dataset& data, const Consume& also, const Notify& note);
  Arrays predict(const Dataset& data) { return predict_arrays(data, {}, {}); }

  ProgramCache& programs() { return programs_; }

  /// Samples that come in parts are counted on from part to part, so that no draws repeat. This
  /// starts the count again.
  void begin_source() { samples_before_ = 0; }
  void set_seed(uint64_t seed) { options_.seed = seed; }

 private:
  const Program& run(Batch batch, std::vector<OutputRows>& outputs);
  void predict_ragged(const Dataset& data, Batching::Kind kind, const std::vector<int64_t>& samples,
                      const Consume& consume);
  const std::vector<Prediction>& predictions_for(const Batch& batch);
  int64_t samples_held_at_once(const Dataset& data) const;

  LoadedModel& loaded_;
  PredictOptions options_;
  std::vector<Prediction> predictions_;
  /// The predictions at other sizes than the model's own, since their units may follow them.
  LruCache<DimensionSizes, std::vector<Prediction>> resized_{ProgramCache::largest_capacity};
  ProgramCache programs_;
  int64_t samples_before_ = 0;
};

/// Samples without any input, for a predictor of `only_drawn` outputs. Throws an Error unless the
/// count is positive.
Dataset blank_samples(const LoadedModel& loaded, int64_t count);

}  // namespace dagweft
