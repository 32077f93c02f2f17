#include <dagweft/train/explain/quantities.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <dagweft/runtime/classes.hpp>
#include <dagweft/runtime/predict/columns.hpp>

namespace dagweft {
namespace {

/// Each takes a backward pass of its own, and a line of a table for each row.
constexpr int64_t most_quantities = 256;

/// The columns of a target repeat for each of its steps.
std::string target_name(const Prediction& prediction, const Fitted& fitted, int64_t element) {
  if (!prediction.head || prediction.head->target_input.empty()) return prediction.name;
  const std::vector<FittedColumn>& columns = fitted[prediction.head->target_input].columns;
  return columns.empty() ? prediction.head->target_input : columns[element % columns.size()].name;
}

/// It has a value for each element of the output, or one index of a class.
LabelInput label_of(const Graph& graph, const Prediction& prediction, int64_t width) {
  if (!prediction.head) return {};
  for (const Node* input : graph.nodes_of(OpId::input)) {
    if (input->name() != prediction.head->target_input) continue;
    const TensorType& type = graph.type(input->outputs[0]);
    const int64_t own = product(std::span(type.shape).subspan(1)).size;
    if (own == width || (own == 1 && prediction.head->task == Task::classification))
      return {input->name(), own, type.dtype != DType::float32};
  }
  return {};
}

/// None for an output with a class at each place of a sequence or an image.
std::vector<PredictedQuantity> quantities_in(const Graph& graph, const Fitted& fitted,
                                             size_t output, const Prediction& prediction,
                                             const Sizes& shape) {
  const int64_t width = product(shape);
  PredictedQuantity quantity{
      .output = output, .prediction = prediction, .label = label_of(graph, prediction, width)};
  const Task task = prediction.head ? prediction.head->task : Task::regression;
  if (task != Task::regression) {
    ClassList classes = classes_of(graph, *prediction.head, fitted);
    quantity.classes = std::move(classes.names);
    if (quantity.classes.size() == 2) quantity.positive = classes.positive.value_or(1);
  }
  if (task == Task::classification) {
    quantity.width = std::ssize(quantity.classes);
    if (width != quantity.width) return {};
  } else if (width > most_quantities) {
    return {};
  }
  const std::vector<std::string> headings = columns_of(graph, fitted, prediction, shape).headings;
  std::vector<PredictedQuantity> quantities;
  for (; quantity.first < width; quantity.first += quantity.width) {
    quantity.name = headings[quantity.first];
    quantity.target = target_name(prediction, fitted, quantity.first);
    // Of several labels, `predict` writes only the probability of a yes.
    if (task == Task::binary && width > 1) {
      quantity.classes = {"", quantity.name.substr(std::strlen(probability_prefix))};
      quantity.positive = 1;
    }
    quantities.push_back(quantity);
  }
  return quantities;
}

}  // namespace

std::vector<double> PredictedQuantity::answer(const std::vector<OutputRows>& outputs,
                                              int64_t row) const {
  const Array& values = outputs[output].values;
  const int64_t at = row * (values.size() / values.shape()[0]) + first;
  if (classes.empty()) return {values.at(at)};
  return probabilities_of(values.floats().subspan(at, width), prediction);
}

int64_t PredictedQuantity::explained(const std::vector<double>& answer) const {
  if (classes.empty() || positive) return positive.value_or(0);
  return std::ranges::max(axis_range(0, width), {}, [&](int64_t label) {
    return prediction.decision.weighted(answer[label], label, true);
  });
}

std::string PredictedQuantity::heading(int64_t explained) const {
  return classes.empty() ? name : probability_prefix + classes[explained];
}

Expr PredictedQuantity::in_graph(Expr scores) const {
  const Expr flat = reshape(scores, {scores.dim(0), product(std::span(scores.shape()).subspan(1))});
  if (classes.empty() || prediction.is_probability) return flat;
  if (width == 1) return emit(OpId::sigmoid, {flat});
  return emit(OpId::softmax, {flat}, {{"dim", 1}});
}

double PredictedQuantity::slope(int64_t explained) const {
  if (!classes.empty()) return width == 1 && explained == 0 ? -1 : 1;
  const Scaling& scaling = prediction.units.scaling;
  return scaling.empty() ? 1 : scaling.deviation[scaling.entry_of(first)];
}

std::vector<PredictedQuantity> quantities_of(const Network& network, const Fitted& fitted) {
  const Graph& graph = network.graph;
  const std::vector<Prediction> predictions = predictions_of(network, fitted);
  // Beside outputs that a loss gives a meaning to, the others are only by-products.
  const bool has_heads = std::ranges::any_of(
      predictions, [](const Prediction& prediction) { return prediction.head.has_value(); });
  std::vector<PredictedQuantity> quantities;
  std::set<std::string> heads;
  for (size_t output = 0; output < predictions.size(); ++output) {
    const Prediction& prediction = predictions[output];
    const TensorType& type = graph.type(graph.outputs[output].value);
    if (type.dtype != DType::float32) continue;
    if (has_heads && (!prediction.head || !heads.insert(prediction.head->name).second)) continue;
    const Sizes shape = sizes_of(type.shape);
    std::ranges::move(
        quantities_in(graph, fitted, output, prediction, {shape.begin() + 1, shape.end()}),
        std::back_inserter(quantities));
  }
  if (!quantities.empty()) return quantities;
  throw Error(Code::unsuited_model, "none of the model's outputs can be explained", {},
              fmt::format("an output must hold one label's classes, or at most {} numbers a sample",
                          most_quantities));
}

}  // namespace dagweft
