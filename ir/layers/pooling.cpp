#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft {
namespace {

/// How a pooling window moves along one axis.
struct Sliding {
  Sliding(const Layer& layer, int64_t axes, int64_t axis)
      : constraints(layer.graph.constraints),
        length(layer.x().dim(axis + 2)),
        kernel(per_axis(layer, "kernel_size", axes)[axis]),
        stride(layer["stride"].is_null() ? kernel : per_axis(layer, "stride", axes)[axis]),
        padding(per_axis(layer, "padding", axes)[axis]),
        dilation(layer["dilation"].is_null() ? 1 : per_axis(layer, "dilation", axes)[axis]),
        ceil_mode(layer["ceil_mode"].boolean()) {}

  int64_t start(int64_t place) const { return place * stride - padding; }
  int64_t reach() const { return (kernel - 1) * dilation + 1; }

  Dim places() const {
    if (2 * padding > kernel) {
      throw OpError(
          fmt::format("can pad by at most half its window of {}, not by {}", kernel, padding), {},
          "padding");
    }
    const int64_t overhang = 2 * padding - reach() + (ceil_mode ? stride - 1 : 0);
    if (overhang < -1 && !constraints.at_least(length, -overhang)) {
      throw OpError(fmt::format("has a window that spans {}, but an axis only {} long with its "
                                "padding",
                                reach(), length.size + 2 * padding),
                    "use a smaller window, or pool fewer times", "kernel_size");
    }
    // Rounding up adds no window that would start in the padding.
    Dim count = (length + (std::min(overhang, padding - 1) + stride)) / stride;
    require_input_in_each_window(count.size);
    return count;
  }

  /// A window that starts in the padding may step over an axis that is shorter than its dilation.
  void require_input_in_each_window(int64_t count) const {
    for (int64_t place = 0; dilation > 1 && place < std::min(count, dilation) && start(place) < 0;
         ++place) {
      const int64_t first = (start(place) % dilation + dilation) % dilation;
      if (constraints.at_least(length, first + 1)) continue;
      throw OpError("has a window that holds only padding", "use less dilation", "dilation");
    }
  }

  Object rule() const {
    return {{"type", "sliding"},
            {"kernel", kernel},
            {"stride", stride},
            {"padding", padding},
            {"dilation", dilation}};
  }

  Constraints& constraints;
  Dim length;
  int64_t kernel, stride, padding, dilation;
  bool ceil_mode;
};

Expr max_pool(const Layer& layer, int64_t axes) {
  const Expr x = spatial_input(layer, axes);
  Shape shape = x.shape();
  Json::List rules;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Sliding sliding(layer, axes, axis);
    rules.emplace_back(sliding.rule());
    shape[axis + 2] = sliding.places();
  }
  return window_max(x, rules, shape);
}

/// A box's mean is the mean of its rows' means, so each axis is averaged in turn.
Expr average_pool(const Layer& layer, int64_t axes) {
  Expr x = spatial_input(layer, axes);
  const Json& stated = layer["divisor_override"];
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Sliding sliding(layer, axes, axis);
    Object rule = sliding.rule();
    if (stated.is_null()) {
      rule.set("mean", layer["count_include_pad"].boolean() ? "padded" : "taps");
    } else if (axis == 0) {
      rule.set("weight", 1 / stated.number());
    }
    x = resample(x, axis + 2, rule, sliding.places());
  }
  return x;
}

Expr adaptive_max_pool(const Layer& layer, int64_t axes) {
  const Expr x = spatial_input(layer, axes);
  Shape shape = {x.dim(0), x.dim(1)};
  for (const int64_t count : per_axis(layer, "output_size", axes)) shape.emplace_back(count);
  return window_max(x, Json::List(axes, Object{{"type", "adaptive"}}), shape);
}

Expr adaptive_average_pool(const Layer& layer, int64_t axes) {
  Expr x = spatial_input(layer, axes);
  const Sizes counts = per_axis(layer, "output_size", axes);
  if (product(counts) == 1) return mean(x, axis_range(2, x.rank()), true);
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const Dim count = counts[axis - 2];
    if (x.dim(axis) == count) continue;
    x = resample(x, axis, {{"type", "adaptive"}}, count);
  }
  return x;
}

Fields sliding_fields(const Fields& particular) {
  Fields fields = {
      per_axis_field("kernel_size", "The size of the window.", 1).required(),
      per_axis_field("stride", "The step between two windows. Their size if left out.", 1),
      per_axis_field("padding", "Added to both ends of each axis.", 0).defaults_to(0),
      Field::boolean("ceil_mode", "Keep a last window that only partly fits.").defaults_to(false)};
  fields.insert(fields.end(), particular.begin(), particular.end());
  return fields;
}

/// Defines a pooling for one, two and three spatial axes.
template <Expr (*pool)(const Layer&, int64_t)>
void add_pooling(OpDefs& ops, const std::array<std::string_view, 3>& names, std::string_view doc,
                 const Fields& fields) {
  const std::array<Exprs (*)(Layer&), 3> rules = {
      [](Layer& layer) -> Exprs { return {pool(layer, 1)}; },
      [](Layer& layer) -> Exprs { return {pool(layer, 2)}; },
      [](Layer& layer) -> Exprs { return {pool(layer, 3)}; }};
  for (size_t index = 0; index < rules.size(); ++index) {
    ops.push_back({.name = names[index],
                   .doc = doc,
                   .attributes = fields,
                   .traits = {.result = Meaning::as_input},
                   .expand = rules[index]});
  }
}

}  // namespace

OpDefs pooling_layers() {
  const Fields adaptive = {per_axis_field("output_size", "The size of the result.", 1).required()};
  OpDefs ops;
  add_pooling<max_pool>(
      ops, {"max_pool1d", "max_pool2d", "max_pool3d"}, "The maximum of each window of a channel.",
      sliding_fields(
          {per_axis_field("dilation", "The step between a window's elements.", 1).defaults_to(1)}));
  add_pooling<average_pool>(
      ops, {"avg_pool1d", "avg_pool2d", "avg_pool3d"}, "The mean of each window of a channel.",
      sliding_fields(
          {Field::boolean("count_include_pad", "Count the padding, as zeros.").defaults_to(true),
           count_field("divisor_override", "Divide each window's sum by this instead.")}));
  add_pooling<adaptive_max_pool>(
      ops, {"adaptive_max_pool1d", "adaptive_max_pool2d", "adaptive_max_pool3d"},
      "Max pooling with the windows that give a stated size.", adaptive);
  add_pooling<adaptive_average_pool>(
      ops, {"adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d"},
      "Average pooling with the windows that give a stated size.", adaptive);
  return ops;
}

}  // namespace dagweft
