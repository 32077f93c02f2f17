#pragma once

#include <dagweft/runtime/calibration/intervals.hpp>
#include <dagweft/runtime/calibration/scores.hpp>
#include <dagweft/runtime/predict/predict_options.hpp>
#include <dagweft/runtime/units/units.hpp>

namespace dagweft {

/// One of the model's outputs, and what its loss says that it means.
struct Prediction {
  std::string name;
  std::optional<Head> head;
  bool is_probability = false;  ///< For a head with classes; else it holds logits.
  ValueUnits units;
  Decision decision;

  /// Where this is not the output itself, but an end of its interval.
  struct Bound {
    std::string output;
    bool is_upper;
    Intervals intervals;

    std::string suffix() const { return is_upper ? ".upper" : ".lower"; }
  };
  std::optional<Bound> bound;
};

/// For each of the network's outputs.
std::vector<Prediction> predictions_of(const Network& network, const Fitted& fitted,
                                       const Calibration& calibration = {});

/// A graph, and the meaning of each of its outputs.
struct PredictingGraph {
  Graph graph;
  std::vector<Prediction> predictions;
};

/// The network's outputs, calibrated, and then those that the options add. A bound is a copy of its
/// output, for `move_to_bound`. Throws an Error if the options suit no output.
PredictingGraph predicting_graph(Network network, const Fitted& fitted,
                                 const Calibration& calibration, const PredictOptions& options,
                                 const DimensionNames& ragged);

/// Replaces a batch's predictions, in the target's units, by that end of their intervals.
void move_to_bound(Array& values, const Prediction::Bound& bound,
                   std::optional<size_t> ragged_axis);

}  // namespace dagweft
