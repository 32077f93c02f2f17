#include <dagweft/runtime/calibration/scores.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/prims.hpp>
#include <dagweft/runtime/classes.hpp>

namespace dagweft {
namespace {

bool scales_by_temperature(const Network& network) {
  return network.train["temperature_scaling"] == Json(true);
}

int64_t weighted_axis(const Head& head, int64_t rank) {
  return head.task == Task::binary ? rank - 1 : head.class_axis;
}

/// None if the head has since been given another count of classes or labels.
std::vector<double> trained_weights(const Graph& graph, const Head& head,
                                    const Calibration& calibration) {
  const std::vector<double>& weights = calibration[head.name].class_weights;
  const Shape& shape = graph.type(head.prediction).shape;
  if (weights.size() == 1 && head.task == Task::binary) return weights;
  if (shape.empty() || shape[weighted_axis(head, std::ssize(shape))].size != std::ssize(weights))
    return {};
  return weights;
}

double temperature_of(const Network& network, const Head& head, const Calibration& calibration) {
  if (!scales_by_temperature(network) || !calibration.heads.contains(head.name)) return 1;
  if (const auto temperature = calibration[head.name].temperature) return *temperature;
  throw Error(Code::train_settings, "these weights were trained without `temperature_scaling`",
              network.train["temperature_scaling"].span, "train with it, so that one is fitted");
}

/// Adds a number to each class's logits, or to each label's.
Expr shifted(Expr logits, const Head& head, std::vector<float> shifts) {
  if (shifts.size() == 1) return logits + shifts[0];
  const int64_t axis = weighted_axis(head, logits.rank());
  Sizes shape(logits.rank() - axis, 1);
  shape[0] = logits.constraints().assume_size(logits.dim(axis));
  return logits + constant(*logits.graph, Array(shape, std::move(shifts)));
}

Expr logits_of(Graph& graph, const Head& head) {
  const Expr scores{&graph, head.prediction};
  if (!head.takes_probabilities) return scores;
  const Node& source = graph.producer(before_reshaping(graph, head.prediction));
  if (source.is(OpId::sigmoid)) return reshape({&graph, source.inputs[0]}, scores.shape());
  // The loss has the same floor.
  const auto floored_log = [&](Expr x) {
    return emit(OpId::maximum, {emit(OpId::log, {x}), scalar(graph, -100)});
  };
  return floored_log(scores) - floored_log(1 - scores);
}

/// The logits in the form that `output` has.
Expr in_form_of(Expr output, Expr logits, const Head& head) {
  const Graph& graph = *output.graph;
  Expr scores = logits;
  if (holds_probabilities(graph, output.value, head)) {
    scores = head.task == Task::binary ? emit(OpId::sigmoid, {logits})
                                       : emit(prim::Softmax{.dim = head.class_axis}, {logits});
  } else if (head.task == Task::classification &&
             graph.producer(before_reshaping(graph, output.value)).is(OpId::log_softmax)) {
    scores = emit(prim::LogSoftmax{.dim = head.class_axis}, {logits});
  }
  return reshape(scores, Shape(output.shape()));
}

}  // namespace

Expr calibrated_logits(Network& network, const Head& head, const Calibration& calibration) {
  Graph& graph = network.graph;
  graph.provenance = graph.producer(head.prediction).provenance;
  Expr logits = logits_of(graph, head);
  // The temperature comes first, so that it changes no choice that the weights make.
  if (const double temperature = temperature_of(network, head, calibration); temperature != 1)
    logits = logits * (1 / temperature);
  std::vector<float> shifts;
  for (const double weight : trained_weights(graph, head, calibration)) {
    shifts.push_back(static_cast<float>(-std::log(weight)));
  }
  return shifts.empty() ? logits : shifted(logits, head, std::move(shifts));
}

void calibrate_outputs(Network& network, const Calibration& calibration) {
  Graph& graph = network.graph;
  const std::vector<Head> heads = find_heads(network);
  for (Output& output : graph.outputs) {
    const std::optional<Head> head = head_behind(graph, output.value, heads);
    if (!head || head->task == Task::regression) continue;
    if (trained_weights(graph, *head, calibration).empty() &&
        temperature_of(network, *head, calibration) == 1) {
      continue;
    }
    const Expr logits = calibrated_logits(network, *head, calibration);
    output.value = in_form_of({&graph, output.value}, logits, *head).value;
  }
}

Decision::Decision(const Network& network, const Head& head, const Fitted& fitted,
                   const Calibration& calibration) {
  const Json& threshold = network.train["threshold"];
  if (threshold.is_number() && width_of(network.graph, head) == 2) {
    const bool is_second = classes_of(network.graph, head, fitted).positive == 1;
    weights_ = {threshold.number(), 1 - threshold.number()};
    if (!is_second) std::ranges::reverse(weights_);
  } else {
    for (const double weight : trained_weights(network.graph, head, calibration)) {
      if (head.task == Task::binary) weights_.push_back(1);
      weights_.push_back(weight);
    }
  }
  for (const double weight : weights_) biases_.push_back(static_cast<float>(std::log(weight)));
}

int64_t Decision::choice(std::span<const float> logits) const {
  return std::ranges::max(std::views::iota(int64_t{0}, std::ssize(logits)), {},
                          [&](int64_t label) { return weighted(logits[label], label, false); });
}

float Decision::bias_of_yes(int64_t element) const {
  if (is_plain()) return 0;
  const int64_t no = 2 * element % std::ssize(biases_);
  return biases_[no + 1] - biases_[no];
}

double Decision::weighted(double score, int64_t label, bool is_probability) const {
  if (is_plain()) return score;
  return is_probability ? score * weights_[label] : score + biases_[label];
}

Json Decision::threshold(int64_t positive) const {
  if (is_plain()) return 0.5;
  Json::List thresholds;
  for (size_t first = 0; first < weights_.size(); first += 2) {
    thresholds.emplace_back(weights_[first + 1 - positive] /
                            (weights_[first] + weights_[first + 1]));
  }
  return thresholds.size() == 1 ? thresholds[0] : thresholds;
}

Expr Decision::choose(Expr logits, const Head& head) const {
  if (head.task == Task::classification) {
    return emit(prim::Argmax{.dim = head.class_axis},
                {is_plain() ? logits : shifted(logits, head, biases_)});
  }
  std::vector<float> biases(weights_.size() / 2);
  for (int64_t label = 0; label < std::ssize(biases); ++label) biases[label] = bias_of_yes(label);
  return cast(compare(OpId::gt, is_plain() ? logits : shifted(logits, head, biases), 0),
              DType::int32);
}

void require_heads_for_settings(const Network& network) {
  const std::vector<Head> heads = find_heads(network);
  const auto has_classes = [](const Head& head) { return head.task != Task::regression; };
  const auto has_two = [&](const Head& head) {
    return has_classes(head) && width_of(network.graph, head) == 2;
  };
  const auto refuse = [&](std::string_view key, std::string_view need) {
    throw Error(Code::train_settings, fmt::format("`{}` needs a loss with {}", key, need),
                network.train[key].span);
  };
  if (network.train["threshold"].is_number() && std::ranges::none_of(heads, has_two))
    refuse("threshold", "two classes");
  if (scales_by_temperature(network) && std::ranges::none_of(heads, has_classes))
    refuse("temperature_scaling", "classes");
}

}  // namespace dagweft
