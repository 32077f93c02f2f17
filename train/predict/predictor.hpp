#pragma once

#include <dagweft/train/batch.hpp>
#include <dagweft/train/heads.hpp>
#include <dagweft/train/instance.hpp>

namespace dagweft {

/// One of the model's outputs, and what its loss says that it means.
struct Prediction {
  std::string name;
  std::optional<Head> head;
  bool is_probability = false;  ///< For a head with classes; else it holds logits.
};

/// For each of the network's outputs.
std::vector<Prediction> predictions_of(const Network& network);

/// Computes a model's outputs in inference mode. A regression's are in its target's own units.
class Predictor {
 public:
  /// Throws an Error unless each output has a row for each sample.
  explicit Predictor(Instance& instance);

  const std::vector<Prediction>& predictions() const { return predictions_; }

  /// Hands over each batch in order, with an array for each of `predictions()`.
  using Consume = std::function<void(const Batch& batch, const std::vector<Array>& outputs)>;
  void predict(const Dataset& data, const Consume& consume);
  Arrays predict(const Dataset& data);

 private:
  Instance& instance_;
  std::vector<Prediction> predictions_;
  BatchPrograms programs_;
};

}  // namespace dagweft
