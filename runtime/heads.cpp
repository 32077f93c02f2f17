#include <dagweft/runtime/heads.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/traits.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>

namespace dagweft {
namespace {

std::optional<Task> task_of(const Origin& origin) {
  if (origin.is(OpId::sub)) return Task::regression;
  switch (origin.traits().loss) {
    case LossKind::classification: return Task::classification;
    case LossKind::binary: return Task::binary;
    case LossKind::regression: return Task::regression;
    case LossKind::sequence: return Task::transcription;
    default: return std::nullopt;
  }
}

/// Most losses of regression are symmetric, so people write their operands either way round.
bool is_target_first(const Graph& graph, const Head& head, const Origin& loss) {
  if (loss.is(OpId::quantile_loss) || loss.is(OpId::poisson_nll_loss)) return false;
  if (!input_behind(graph, head.prediction).empty()) return true;
  return !loss.is(OpId::sub) && !depends_on_weights(graph, head.prediction) &&
         depends_on_weights(graph, head.target);
}

/// What the losses of a rate, a spread or quantiles add to a regression.
void note_distribution(Head& head, const Origin& loss) {
  head.takes_logarithm = head.attributes["log_input"] == Json(true);
  if (loss.is(OpId::gaussian_nll_loss) && !head.further_operands.empty())
    head.variance = head.further_operands[0];
  if (loss.is(OpId::quantile_loss)) head.quantiles = head.attributes["quantiles"].numbers();
  if (head.quantiles.size() == 1) head.quantiles.clear();
}

Head head_of(const Network& network, const LayerInstance& part, Task task) {
  const Graph& graph = network.graph;
  const auto operand = [&](size_t index) {
    return network.parts[part.inputs[index].part].outputs[part.inputs[index].output];
  };
  Head head{part.origin->path, task, operand(0), operand(1)};
  if (task == Task::regression && is_target_first(graph, head, *part.origin)) {
    std::swap(head.prediction, head.target);
  }
  head.target_input = input_behind(graph, head.target);
  head.attributes = part.attributes;
  head.listed_classes = network.data["inputs"][head.target_input]["classes"];
  head.takes_probabilities = part.origin->is(OpId::binary_cross_entropy);
  const int64_t rank = graph.type(head.prediction).rank();
  const int64_t dim = part.attributes["dim"].is_integer() ? part.attributes["dim"].integer() : -1;
  head.class_axis = dim < 0 ? dim + rank : dim;
  if (const Json& ignored = part.attributes["ignore_index"]; ignored.is_integer()) {
    head.ignored_label = ignored.integer();
  }
  for (size_t index = 2; index < part.inputs.size(); ++index) {
    head.further_operands.push_back(operand(index));
  }
  if (task == Task::regression) note_distribution(head, *part.origin);
  if (task == Task::classification &&
      graph.type(head.prediction).shape[head.class_axis].depends_on(batch_name))
    head.task = Task::matching;
  return head;
}

/// Only a Gaussian's variance may be a plain number.
bool compares_tensors(const LayerInstance& part) {
  const bool has_fixed_variance =
      part.origin->is(OpId::gaussian_nll_loss) && part.numbers.contains(2);
  return part.inputs.size() >= 2 && (part.numbers.empty() || has_fixed_variance);
}

/// In a loss that is written out, the difference of an output and an input is a regression.
bool is_residual(const Graph& graph, const Head& head) {
  const auto is_prediction = [&](const Output& output) {
    return before_reshaping(graph, output.value) == before_reshaping(graph, head.prediction);
  };
  return !head.target_input.empty() && std::ranges::any_of(graph.outputs, is_prediction) &&
         graph.type(head.prediction).shape == graph.type(head.target).shape;
}

bool gives_probabilities(const Node& node, Task task) {
  return task != Task::regression && node.is(task == Task::binary ? OpId::sigmoid : OpId::softmax);
}

/// The scores that a head's kind of normalization was applied to, if it was.
Value scores_behind(const Graph& graph, Value value, Task task) {
  const Node& node = graph.producer(before_reshaping(graph, value));
  const bool normalizes = gives_probabilities(node, task) ||
                          (task == Task::classification && node.is(OpId::log_softmax));
  return before_reshaping(graph, normalizes ? node.inputs[0] : value);
}

bool shows_prediction(const Graph& graph, Value output, const Head& head) {
  if (!head.quantiles.empty()) return false;
  if (head.takes_logarithm) {
    const Node& last = graph.producer(before_reshaping(graph, output));
    if (!last.is(OpId::exp)) return false;
    output = last.inputs[0];
  }
  return scores_behind(graph, output, head.task) ==
         scores_behind(graph, head.prediction, head.task);
}

}  // namespace

std::vector<Head> find_heads(const Network& network) {
  std::vector<Head> heads = measured_heads(network);
  std::erase_if(heads, [](const Head& head) {
    return head.task == Task::matching || head.task == Task::transcription;
  });
  return heads;
}

std::vector<Head> measured_heads(const Network& network) {
  if (!network.loss) return {};
  const std::vector<bool> counts = live_nodes(network.graph, {network.loss->value});
  std::vector<Head> heads;
  for (const LayerInstance& part : network.parts) {
    if (part.kind != LayerInstance::Kind::op || !compares_tensors(part)) continue;
    const std::optional<Task> task = task_of(*part.origin);
    if (!task || !counts[network.graph.position(part.outputs[0])]) continue;
    Head head = head_of(network, part, *task);
    // The sum of two losses on one prediction, such as L1 and L2, has one set of metrics.
    const auto is_same = [&](const Head& other) {
      return other.task == head.task && other.prediction == head.prediction &&
             other.target == head.target;
    };
    if (part.origin->is(OpId::sub) && !is_residual(network.graph, head)) continue;
    if (std::ranges::none_of(heads, is_same)) heads.push_back(std::move(head));
  }
  return heads;
}

int64_t width_of(const Graph& graph, const Head& head, const DimensionNames& ragged) {
  if (head.task == Task::binary) return 2;
  const Sizes sizes = sizes_of(graph.type(head.prediction).shape);
  if (head.task == Task::classification) return sizes[head.class_axis];
  // A target that is fed keeps its columns, and their scales, however the loss sees it.
  Value target = head.target;
  while (!head.target_input.empty() && !graph.producer(target).is(OpId::input)) {
    target = graph.producer(target).inputs[0];
  }
  int64_t columns = 1;
  for (const Dim& dim : graph.type(target).shape) {
    if (!dim.depends_on(batch_name) && !depends_on_any(dim, ragged)) columns *= dim.size;
  }
  return columns;
}

std::vector<std::string> class_names(const Graph& graph, const Head& head, const Fitted& fitted) {
  const FittedInput& target = fitted[head.target_input];
  const auto count = static_cast<size_t>(width_of(graph, head));
  const auto padded = [&](std::vector<std::string> names) {
    while (names.size() < count) names.push_back(std::to_string(names.size()));
    return names;
  };
  std::vector<std::string> names = padded(target.classes);
  const std::vector<std::string> listed = setting_texts(head.listed_classes);
  const std::set<std::string> known(names.begin(), names.end());
  const auto unknown =
      std::ranges::find_if(listed, [&](const auto& name) { return !known.contains(name); });
  if (unknown != listed.end()) {
    if (!target.classes.empty() && !target.columns.empty()) {
      throw Error(Code::model,
                  fmt::format("`{}` is not a class that the run was trained on", *unknown),
                  head.listed_classes.span, "its classes are " + listed_names(target.classes));
    }
    names = padded(listed);
  }
  names.resize(count);
  return names;
}

std::optional<Head> head_behind(const Graph& graph, Value output, std::span<const Head> heads) {
  const auto head = std::ranges::find_if(
      heads, [&](const Head& one) { return shows_prediction(graph, output, one); });
  if (head == heads.end() || graph.type(output).dtype != DType::float32) return std::nullopt;
  return *head;
}

bool holds_probabilities(const Graph& graph, Value output, const Head& head) {
  const Value shown = before_reshaping(graph, output);
  return gives_probabilities(graph.producer(shown), head.task) ||
         (head.takes_probabilities && shown == before_reshaping(graph, head.prediction));
}

bool depends_on_weights(const Graph& graph, Value value) {
  const std::vector<bool> is_behind = live_nodes(graph, {value});
  return std::ranges::any_of(graph.nodes_of(OpId::variable), [&](const Node* variable) {
    return is_behind[graph.position(variable->outputs[0])];
  });
}

Value before_reshaping(const Graph& graph, Value value) {
  while (graph.producer(value).is(OpId::reshape)) value = graph.producer(value).inputs[0];
  return value;
}

}  // namespace dagweft
