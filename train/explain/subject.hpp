#pragma once

#include <dagweft/train/explain/held_rows.hpp>
#include <dagweft/train/explain/quantities.hpp>

namespace dagweft {

/// A model as explanations see it: a function from features to quantities.
class Subject {
 public:
  /// For samples like those. Throws an Error if they, or the model, cannot be explained.
  Subject(LoadedModel& loaded, const Dataset& data);

  LoadedModel& loaded() const { return loaded_; }
  const Features& features() const { return features_; }
  const std::vector<PredictedQuantity>& quantities() const { return quantities_; }
  Predictor& predictor() { return predictor_; }
  /// The arithmetic of one prediction.
  double flops_per_row() const { return flops_per_row_; }

  using Consume =
      std::function<void(int64_t sample, const std::vector<OutputRows>& outputs, int64_t row)>;
  /// Predicts that many samples, which are put together from the rows.
  void predict(const HeldRows& rows, int64_t samples, const Splicer& splicer,
               const Consume& consume);

 private:
  LoadedModel& loaded_;
  Predictor predictor_;
  Features features_;
  std::vector<PredictedQuantity> quantities_;
  double flops_per_row_ = 0;
};

}  // namespace dagweft
