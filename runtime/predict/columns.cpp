#include <dagweft/runtime/predict/columns.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace dagweft {
namespace {

using Names = std::vector<std::string>;

void add_value(TableWriter& out, const Array& output, int64_t index) {
  const double value = output.at(index);
  output.dtype() == DType::float32 ? out.add_number(value)
                                   : out.add_integer(static_cast<int64_t>(value));
}

/// The target's columns if it had that many; else the name, numbered if there are several.
Names headings_for(const std::string& name, const FittedInput& target, int64_t count) {
  Names headings;
  for (int64_t index = 0; index < count; ++index) {
    if (std::ssize(target.columns) == count) {
      headings.push_back(target.columns[index].name);
    } else {
      headings.push_back(count == 1 ? name : fmt::format("{}.{}", name, index));
    }
  }
  return headings;
}

Names regression_headings(const Prediction& prediction, const FittedInput& target, int64_t count) {
  if (!prediction.bound) return headings_for(prediction.name, target, count);
  Names headings = headings_for(prediction.bound->output, target, count);
  for (std::string& heading : headings) heading += prediction.bound->suffix();
  return headings;
}

Names with_units(Names headings, const ValueUnits& units) {
  if (units.name.empty()) return headings;
  for (std::string& heading : headings) heading += fmt::format(" ({})", units.name);
  return headings;
}

std::vector<double> softmax_of(std::span<const float> logits) {
  const double largest = std::ranges::max(logits);
  std::vector<double> shares(logits.begin(), logits.end());
  for (double& share : shares) share = std::exp(share - largest);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

/// That of the highest score. An empty cell if a score is NaN.
void add_chosen_class(TableWriter& out, const Names& classes, const auto& score_of) {
  int64_t best = 0;
  for (int64_t label = 0; label < std::ssize(classes); ++label) {
    if (std::isnan(score_of(label))) return out.add_empty();
    if (score_of(label) > score_of(best)) best = label;
  }
  out.add_label(best, classes);
}

/// Each of a sample's values as it is.
OutputColumns value_columns(Names headings) {
  const int64_t width = std::ssize(headings);
  return {std::move(headings), [width](TableWriter& out, const Array& output, int64_t row) {
            for (int64_t index = row * width; index < (row + 1) * width; ++index) {
              add_value(out, output, index);
            }
          }};
}

/// The chosen class, then the probability of each.
OutputColumns class_columns(const Prediction& prediction, const std::string& heading,
                            const Names& classes) {
  OutputColumns columns{{heading}};
  for (const std::string& name : classes) columns.headings.push_back(probability_prefix + name);
  columns.write = [prediction, classes](TableWriter& out, const Array& output, int64_t row) {
    const int64_t width = output.size() / output.shape()[0];
    const std::vector<double> shares =
        probabilities_of(output.floats().subspan(row * width, width), prediction);
    add_chosen_class(out, classes, [&](int64_t label) {
      return prediction.decision.weighted(shares[label], label, true);
    });
    for (const double share : shares) out.add_number(static_cast<float>(share));
  };
  return columns;
}

/// The probability of each of several yes-or-no labels.
OutputColumns label_columns(const Prediction& prediction, Names headings) {
  const int64_t width = std::ssize(headings);
  for (std::string& heading : headings) heading.insert(0, probability_prefix);
  return {std::move(headings),
          [prediction, width](TableWriter& out, const Array& output, int64_t row) {
            for (const float& score : output.floats().subspan(row * width, width)) {
              out.add_number(static_cast<float>(probabilities_of({&score, 1}, prediction)[1]));
            }
          }};
}

/// The chosen class at each place of a sequence or an image. A place's scores are `stride`
/// apart.
OutputColumns place_columns(const Prediction& prediction, Names headings, const Names& classes,
                            int64_t stride) {
  const int64_t places = std::ssize(headings);
  return {std::move(headings), [=](TableWriter& out, const Array& output, int64_t row) {
            for (int64_t place = row * places; place < (row + 1) * places; ++place) {
              const float* const scores =
                  &output.floats()[place / stride * stride * classes.size() + place % stride];
              add_chosen_class(out, classes, [&](int64_t label) {
                return prediction.decision.weighted(scores[label * stride], label,
                                                    prediction.is_probability);
              });
            }
          }};
}

}  // namespace

std::vector<double> probabilities_of(std::span<const float> scores, const Prediction& prediction) {
  if (prediction.head->task == Task::binary) {
    if (prediction.is_probability) return {1.0 - scores[0], scores[0]};
    return softmax_of(std::array{0.0F, scores[0]});
  }
  if (prediction.is_probability) return {scores.begin(), scores.end()};
  return softmax_of(scores);
}

OutputColumns columns_of(const Graph& graph, const Fitted& fitted, const Prediction& prediction,
                         const Sizes& shape) {
  const int64_t width = product(shape);
  if (!prediction.head)
    return value_columns(with_units(headings_for(prediction.name, {}, width), prediction.units));
  const Head& head = *prediction.head;
  const FittedInput& target = fitted[head.target_input];
  if (head.task == Task::regression)
    return value_columns(
        with_units(regression_headings(prediction, target, width), prediction.units));

  const std::string& label = head.target_input.empty() ? prediction.name : head.target_input;
  const Names classes = class_names(graph, head, fitted);
  if (width == (head.task == Task::binary ? 1 : std::ssize(classes))) {
    return class_columns(prediction, headings_for(label, target, 1)[0], classes);
  }
  if (head.task == Task::binary)
    return label_columns(prediction, headings_for(label, target, width));

  // The loss may see the output reshaped, so the class axis is counted from the end.
  const int64_t later_axes = graph.type(head.prediction).rank() - 1 - head.class_axis;
  const int64_t axis = std::ssize(shape) - 1 - later_axes;
  if (axis < 0 || shape[axis] != std::ssize(classes))
    return value_columns(headings_for(prediction.name, {}, width));
  return place_columns(prediction, headings_for(label, {}, width / shape[axis]), classes,
                       product(std::span(shape).last(later_axes)));
}

}  // namespace dagweft
