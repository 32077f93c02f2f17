#include <algorithm>
#include <cmath>

#include <dagweft/interop/import/ops/window.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::importer {
namespace {

/// One use of a pooling op. Our layers pad both ends alike and by at most half a window, so any
/// other padding becomes a step of its own.
class Pooling {
 public:
  explicit Pooling(const Use& use)
      : window(use, use.integers("kernel_shape")), ceil_mode_(use.flag("ceil_mode")) {
    window.pad_to_same(use.x());
    if (window.auto_pad == "VALID" && ceil_mode_) refuse("has both `ceil_mode` and `auto_pad`");
    shape_ = window.slid_over(use.x(), ceil_mode_);
  }

  bool layer_can_pad() const {
    for (int64_t axis = 0; axis < window.axes(); ++axis) {
      const auto [before, after] = window.padding[axis];
      if (before != after || 2 * before > window.kernel[axis]) return false;
    }
    return true;
  }

  /// The padding holds `blank`, if it is a step of its own.
  ImportedTensor apply(const SpatialOps& ops, const ImportedTensor& x, double blank,
                       const Object& particular = {}) const {
    Window rest = window;
    Step step{window.layer_among(ops), {x}};
    set_per_axis(step.attributes, "kernel_size", window.kernel);
    if (window.stride != window.kernel) set_per_axis(step.attributes, "stride", window.stride);
    if (layer_can_pad()) {
      set_per_axis(step.attributes, "padding", rest.take_even_padding(), 0);
    } else {
      step.inputs[0] = pad(x, window.padding, blank);
      rest.padding = Padding(window.axes());
    }
    set_per_axis(step.attributes, "dilation", window.dilation, 1);
    if (ceil_mode_) step.attributes.set("ceil_mode", true);
    for (const Member& attribute : particular) step.attributes.set(attribute.key, attribute.value);
    if (layer_can_pad()) return emit(std::move(step), shape_);

    // Rounding up may now add windows that start in the padding.
    const Lengths shape = rest.slid_over(step.inputs[0], ceil_mode_);
    ImportedTensor result = emit(std::move(step), shape);
    for (int64_t axis = 2; axis < x.rank(); ++axis) result = slice(result, axis, 0, shape_[axis]);
    return result;
  }

  ImportedTensor sum(const ImportedTensor& x) const {
    return apply(avg_pool_ops, x, 0, {{"divisor_override", 1}});
  }

  Window window;

 private:
  bool ceil_mode_;
  Lengths shape_;
};

ImportedTensor translate_average_pool(const Use& use) {
  const Pooling pooling(use);
  const ImportedTensor& x = use.x();
  const bool is_padded = pooling.window.padding != Padding(pooling.window.axes());
  if (!is_padded || use.flag("count_include_pad")) return pooling.apply(avg_pool_ops, x, 0);
  if (pooling.layer_can_pad())
    return pooling.apply(avg_pool_ops, x, 0, {{"count_include_pad", false}});
  const ImportedTensor sums = pooling.sum(x);
  Lengths plane = x.shape;
  plane[0] = plane[1] = 1;
  // The counts come from the same windows, over ones.
  const Use over_ones(use.builder, use.node, use.opset, {filled(plane, like(x, 1))});
  return sums / Pooling(over_ones).sum(over_ones.x());
}

ImportedTensor p_norm(const Use& use,
                      const std::function<ImportedTensor(const ImportedTensor&)>& sum) {
  const double p = use.number("p", 2);
  const ImportedTensor& x = use.x();
  const ImportedTensor total =
      sum(elementwise(OpId::pow, {elementwise(OpId::abs, {x}), like(x, p)}));
  return elementwise(OpId::pow, {total, like(x, 1 / p)});
}

ImportedTensor over_whole_plane(const Use& use, const SpatialOps& layers, OpId reduction) {
  const ImportedTensor& x = use.x();
  const Sizes axes = axis_range(2, x.rank());
  if (axes.empty() || axes.size() > 3) return reduce(reduction, x, axes, true);
  return emit({layers[axes.size() - 1], {x}, {{"output_size", 1}}}, reduced_shape(x, axes, true));
}

}  // namespace

Rules pooling_rules() {
  using enum Takes;
  return {
      {"MaxPool", floats,
       "auto_pad=|NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations kernel_shape pads strides "
       "storage_order",
       [](const Use& use) { return Pooling(use).apply(max_pool_ops, use.x(), -INFINITY); }},
      {"AveragePool", floats,
       "auto_pad=|NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations=1 kernel_shape pads "
       "strides count_include_pad",
       translate_average_pool},
      {"LpPool", floats,
       "auto_pad=|NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations=1 kernel_shape pads "
       "strides p",
       [](const Use& use) { return p_norm(use, std::bind_front(&Pooling::sum, Pooling(use))); }},
      {"GlobalMaxPool", floats, "",
       [](const Use& use) { return over_whole_plane(use, adaptive_max_pool_ops, OpId::amax); }},
      {"GlobalAveragePool", floats, "",
       [](const Use& use) { return over_whole_plane(use, adaptive_avg_pool_ops, OpId::mean); }},
      {"GlobalLpPool", floats, "p",
       [](const Use& use) {
         return p_norm(use, [](const ImportedTensor& x) {
           return reduce(OpId::sum, x, axis_range(2, x.rank()), true);
         });
       }},
  };
}

}  // namespace dagweft::importer
