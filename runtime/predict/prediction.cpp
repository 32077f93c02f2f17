#include <dagweft/runtime/predict/prediction.hpp>

#include <dagweft/ir/array.hpp>

namespace dagweft {
namespace {

/// In the shape of the output without its class axis, if the loss sees that reshaped.
Expr chosen_classes(Network& network, const Prediction& prediction, Value output,
                    const Calibration& calibration) {
  const Head& head = *prediction.head;
  const Expr logits = calibrated_logits(network, head, calibration);
  const Expr choice = prediction.decision.choose(logits, head);
  Shape shape = network.graph.type(output).shape;
  if (head.task == Task::binary) return reshape(choice, shape);
  const int64_t axis = std::ssize(shape) - (logits.rank() - head.class_axis);
  if (axis < 1 || shape[axis].size != logits.dim(head.class_axis).size) return choice;
  shape.erase(shape.begin() + axis);
  return reshape(choice, shape);
}

}  // namespace

std::vector<Prediction> predictions_of(const Network& network, const Fitted& fitted,
                                       const Calibration& calibration) {
  const Graph& graph = network.graph;
  const std::vector<Head> heads = find_heads(network);
  std::vector<Prediction> predictions;
  predictions.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) {
    Prediction& prediction =
        predictions.emplace_back(Prediction{output.name, head_behind(graph, output.value, heads)});
    if (!prediction.head) {
      prediction.units = units_of_output(network, output.value, fitted);
    } else if (prediction.head->task == Task::regression) {
      prediction.units = units_of_target(graph, *prediction.head, fitted);
    } else {
      prediction.is_probability = holds_probabilities(graph, output.value, *prediction.head);
      prediction.decision = Decision(network, *prediction.head, fitted, calibration);
    }
  }
  return predictions;
}

PredictingGraph predicting_graph(Network network, const Fitted& fitted,
                                 const Calibration& calibration, const PredictOptions& options,
                                 const DimensionNames& ragged) {
  const std::vector<Prediction> own = predictions_of(network, fitted, calibration);
  std::vector<Prediction> predictions = own;
  calibrate_outputs(network, calibration);
  Graph& graph = network.graph;
  const auto add = [&](Prediction prediction, Value value) {
    graph.outputs.push_back({prediction.name, value});
    predictions.push_back(std::move(prediction));
  };
  bool has_bounds = false;
  for (size_t index = 0; index < own.size(); ++index) {
    const Prediction& prediction = own[index];
    const Value value = graph.outputs[index].value;
    if (!prediction.head) continue;
    const Head& head = *prediction.head;
    if (head.task != Task::regression && options.classes)
      add({prediction.name + ".class"},
          chosen_classes(network, prediction, value, calibration).value);
    if (head.task != Task::regression || !options.interval) continue;
    const Intervals intervals(calibration[head.name], width_of(graph, head, ragged),
                              *options.interval);
    for (const bool is_upper : {false, true}) {
      Prediction end = prediction;
      end.name +=
          end.bound.emplace(Prediction::Bound{prediction.name, is_upper, intervals}).suffix();
      add(std::move(end), value);
    }
    has_bounds = true;
  }
  if (options.interval && !has_bounds) {
    throw Error(Code::unsuited_model, "the model predicts no regression, so it has no intervals");
  }
  return {std::move(graph), std::move(predictions)};
}

void move_to_bound(Array& values, const Prediction::Bound& bound,
                   std::optional<size_t> ragged_axis) {
  // Columns are counted as if the ragged axis were not there.
  const std::span<const int64_t> shape = values.shape();
  const int64_t steps = ragged_axis ? shape[*ragged_axis] : 1;
  const int64_t inner = ragged_axis ? product(shape.subspan(*ragged_axis + 1)) : 1;
  for (int64_t at = 0; at < values.size(); ++at) {
    const int64_t column = (at / (steps * inner) * inner + at % inner) % bound.intervals.columns();
    const auto [lower, upper] = bound.intervals.around(values.at(at), column);
    values.set(at, bound.is_upper ? upper : lower);
  }
}

}  // namespace dagweft
