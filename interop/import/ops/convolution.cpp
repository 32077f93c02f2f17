#include <algorithm>

#include <dagweft/interop/import/ops/window.hpp>

namespace dagweft::importer {
namespace {

Window window_of_weight(const Use& use) {
  const Sizes weight = values_of(use.input(1).shape);
  if (weight.size() < 3 || use.input(1).is_empty())
    refuse("cannot use {} as its weight", to_string(weight));
  return {use, Sizes(weight.begin() + 2, weight.end())};
}

/// A layer that learns the weights if it may, and otherwise takes them as inputs.
ImportedTensor convolved(const Use& use, const ImportedTensor& x, const Window& window,
                         const Object& particular, Lengths shape) {
  const bool is_transposed = use.node.op == "ConvTranspose";
  const ImportedTensor& weight = use.input(1);
  const ImportedTensor bias =
      use.has(2) && !use.input(2).is_fixed_at(0) ? use.input(2) : ImportedTensor();
  const int64_t groups = use.integer("group", 1);
  shape[1] = is_transposed ? weight.dim(1) * groups : weight.dim(0);
  if (!use.builder.common(x.dim(1), is_transposed ? weight.dim(0) : weight.dim(1) * groups)) {
    refuse("cannot apply a weight {} in {} groups to {}", to_string(weight.shape), groups,
           to_string(x.shape));
  }
  Step step{OpId::convolution, {x}};
  if (weight.can_be_weight() && (!bias || bias.can_be_weight())) {
    step.op = window.layer_among(is_transposed ? conv_transpose_ops : conv_ops);
    step.attributes.set("out_channels", written(shape[1]));
    set_per_axis(step.attributes, "kernel_size", window.kernel);
    step.weights = {{"weight", weight}};
    if (bias) step.weights.push_back({"bias", bias});
  } else {
    step.inputs.push_back(weight);
    if (bias) step.inputs.push_back(bias);
    if (is_transposed) step.attributes.set("transposed", true);
  }
  set_per_axis(step.attributes, "stride", window.stride, 1);
  for (const Member& attribute : particular) step.attributes.set(attribute.key, attribute.value);
  set_per_axis(step.attributes, "dilation", window.dilation, 1);
  if (groups != 1) step.attributes.set("groups", groups);
  if (step.weights.size() == 1) step.attributes.set("bias", false);
  return emit(std::move(step), shape);
}

ImportedTensor translate_conv(const Use& use) {
  Window window = window_of_weight(use);
  window.pad_to_same(use.x());
  const Lengths shape = window.slid_over(use.x());
  Object attributes;
  set_per_axis(attributes, "padding", window.take_even_padding(), 0);
  return convolved(use, pad(use.x(), window.padding, 0), window, attributes, shape);
}

ImportedTensor translate_conv_transpose(const Use& use) {
  const ImportedTensor& x = use.x();
  Window window = window_of_weight(use);
  Sizes extra = per_axis(use, "output_padding", window.axes(), 0);
  const Sizes stated = use.integers("output_shape");
  if (!stated.empty() && std::ssize(stated) < window.axes())
    refuse("has too short an `output_shape`");
  Lengths shape = x.shape;
  for (int64_t axis = 0; axis < window.axes(); ++axis) {
    SymInt& length = shape[axis + 2];
    length = (length - 1) * window.stride[axis] + window.reach(axis) + extra[axis];
    if (stated.empty() && !window.auto_pad.starts_with("SAME")) continue;
    const SymInt wanted = stated.empty() ? x.shape[axis + 2] * window.stride[axis]
                                         : stated.end()[axis - window.axes()];
    const int64_t excess = (length - wanted).value();
    if (excess < 0 && (stated.empty() || excess <= -far_end))
      refuse("has a stride wider than its kernel");
    window.padding[axis] = window.shared_out(std::max<int64_t>(excess, 0));
    extra[axis] -= std::min<int64_t>(excess, 0);
    length = length - std::min<int64_t>(excess, 0);
  }
  const Sizes even = window.take_even_padding();
  for (int64_t axis = 0; axis < window.axes(); ++axis) {
    shape[axis + 2] = shape[axis + 2] - even[axis] - even[axis];
    window.padding[axis] = {-window.padding[axis].before, -window.padding[axis].after};
  }
  Object attributes;
  set_per_axis(attributes, "padding", even, 0);
  set_per_axis(attributes, "output_padding", extra, 0);
  return pad(convolved(use, x, window, attributes, shape), window.padding, 0);
}

}  // namespace

Rules convolution_rules() {
  return {
      {"Conv", Takes::floats,
       "auto_pad=|NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides",
       translate_conv},
      {"ConvTranspose", Takes::floats,
       "auto_pad=|NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides "
       "output_padding output_shape",
       translate_conv_transpose},
  };
}

}  // namespace dagweft::importer
