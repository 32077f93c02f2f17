#include <dagweft/train/metrics/taps.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// Of several quantiles, the one nearest to the median stands for the prediction.
Expr predicted_value(Graph& graph, const Head& head) {
  const Expr given = cast({&graph, head.prediction}, DType::float32);
  if (head.takes_logarithm) return emit(OpId::exp, {given});
  if (head.quantiles.empty()) return given;
  const auto middle = std::ranges::min_element(
      head.quantiles, {}, [](double quantile) { return std::abs(quantile - 0.5); });
  return select(given, given.rank() - 1, middle - head.quantiles.begin());
}

}  // namespace

Exprs regression_taps(Graph& graph, const Head& head, LengthMasks& masks) {
  const Expr prediction = predicted_value(graph, head);
  const Expr target = cast({&graph, head.target}, DType::float32);
  const Expr mask = masks.of(target.shape());
  if (!mask) return {prediction, target};
  Sizes axes = axis_range(0, target.rank());
  std::ranges::stable_partition(axes, [&](int64_t axis) { return !mask.dim(axis).is_one(); });
  const Expr nan = scalar(graph, 0) / 0.0;
  return {permute(reshape(prediction, target.shape()), axes),
          permute(where(mask, target, nan), axes)};
}

Expr logits_tap(Network& network, const Head& head, const Calibration& calibration) {
  const Expr logits = calibrated_logits(network, head, calibration);
  if (head.task == Task::binary) return logits;
  Sizes axes = axis_range(0, logits.rank());
  axes.erase(axes.begin() + head.class_axis);
  axes.push_back(head.class_axis);
  return permute(logits, axes);
}

Expr labels_tap(Graph& graph, const Head& head, LengthMasks& masks) {
  Expr labels{&graph, head.target};
  if (head.task == Task::binary) {
    labels = cast(compare(OpId::gt, cast(labels, DType::float32), 0.5), DType::int32);
  } else if (labels.dtype() == DType::float32) {
    labels = emit(prim::Argmax{.dim = head.class_axis}, {labels});
  }
  return masks.filled(labels, static_cast<double>(uncounted_label(head)));
}

int64_t uncounted_label(const Head& head) { return head.ignored_label.value_or(-100); }

int64_t separate_labels(const Graph& graph, const Head& head, const DimensionNames& ragged) {
  const Shape& shape = graph.type(head.prediction).shape;
  if (head.task != Task::binary || shape.size() != 2) return 1;
  return shape[1].depends_on(batch_name) || depends_on_any(shape[1], ragged) ? 1 : shape[1].size;
}

}  // namespace dagweft
