#pragma once

#include <dagweft/runtime/program_cache.hpp>
#include <dagweft/runtime/units/units.hpp>

namespace dagweft {

/// One of the model's outputs, and what its loss says that it means.
struct Prediction {
  std::string name;
  std::optional<Head> head;
  bool is_probability = false;  ///< For a head with classes; else it holds logits.
  ValueUnits units;
};

/// For each of the network's outputs.
std::vector<Prediction> predictions_of(const Network& network, const Fitted& fitted);

/// Computes a model's outputs in inference mode. They are in the user's units where they have them.
class Predictor {
 public:
  /// Throws an Error unless each output has a row for each sample.
  explicit Predictor(LoadedModel& loaded);

  const std::vector<Prediction>& predictions() const { return predictions_; }

  /// Hands over each batch in order, with an array for each of `predictions()`. It has `doubles`
  /// where its units need them, and NaN or -1 for a sample that is unanswerable.
  using Consume = std::function<void(const Batch& batch, const std::vector<Array>& outputs)>;
  void predict(const Dataset& data, const Consume& consume);
  Arrays predict(const Dataset& data);

 private:
  LoadedModel& loaded_;
  std::vector<Prediction> predictions_;
  ProgramCache programs_;
};

}  // namespace dagweft
