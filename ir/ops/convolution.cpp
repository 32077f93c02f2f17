#include <fmt/format.h>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/normalization.hpp>
#include <dagweft/ir/ops/rules.hpp>

// Images are [batch, channels, spatial...] and weights [out, in / groups, kernel...]. The three ops
// are each other's gradients, and share their attributes.

namespace dagweft {
namespace {

Fields geometry(bool with_shape) {
  Fields fields = {
      Field::integers("stride", "One for each spatial axis, as are the next three.").required(),
      Field::integers("padding", "Zeros before the first index.").required(),
      Field::integers("padding_end", "Zeros after the last.").required(),
      Field::integers("dilation", "From 1.").required(),
      Field::integer("groups", "").defaults_to(1)};
  if (with_shape) fields.push_back(shape_attribute());
  return fields;
}

Types infer_convolution(const Call& call) {
  require_dtype(call.input(), DType::float32);
  const attr::Convolution conv(call.node);
  const Shape& weight = call.shape(1);
  Shape shape = call.shape();
  if (shape.size() != weight.size() || shape[1].size != weight[1].size * conv.groups()) {
    throw OpError(
        fmt::format("cannot apply weights {} to {}", to_string(weight), to_string(shape)));
  }
  shape[1] = weight[0];
  for (size_t axis = 2; axis < shape.size(); ++axis) {
    const size_t at = axis - 2;
    const int64_t reach = (weight[axis].size - 1) * conv.dilation().at(at) + 1;
    const int64_t padding = conv.padding().at(at) + conv.padding_end().at(at);
    const int64_t stride = conv.stride().at(at);
    const Dim places = (shape[axis] + (padding - reach + stride)) / stride;
    if (places != shape[axis] && !call.constraints->at_least(places, 1)) {
      throw OpError(
          fmt::format("has a kernel that spans {}, but axis {} of {} is only {} long with "
                      "its padding",
                      reach, axis, to_string(call.shape()), shape[axis].size + padding),
          "use a smaller kernel or more padding", "kernel_size");
    }
    shape[axis] = places;
  }
  return {{shape}};
}

/// Applies one of the gradient ops, with the node's geometry, to get something shaped `like`.
Expr related(const Backward& b, OpId op, const Exprs& inputs, Expr like) {
  Object attributes = b.node.attributes;
  attributes.set("shape", to_json(like.shape()));
  return emit(op, inputs, attributes);
}

Exprs convolution_gradient(const Backward& b) {
  return {related(b, OpId::convolution_input_grad, {b.g(), b.inputs[1]}, b.x()),
          related(b, OpId::convolution_weight_grad, {b.g(), b.x()}, b.inputs[1]),
          sum(b.g(), all_but_channels(b.g()))};
}

Exprs transposed_gradient(const Backward& b) {
  Object attributes = b.node.attributes;
  attributes.erase("shape");
  return {emit(OpId::convolution, {b.g(), b.inputs[1]}, attributes),
          related(b, OpId::convolution_weight_grad, {b.x(), b.g()}, b.inputs[1])};
}

double direct_flops(const TensorType& result, const TensorType& weight) {
  const int64_t filter = weight.elements() / weight.shape[0].size;
  return 2 * static_cast<double>(result.elements()) * static_cast<double>(filter);
}

}  // namespace

OpDefs convolution_ops() {
  return {
      {.name = "convolution",
       .doc = "Cross-correlation over one to three spatial axes.",
       .inputs = {"input", "weight", "bias?"},
       .attributes = geometry(false),
       .traits = {.internal = true},
       .infer = infer_convolution,
       .flops = [](const Call& call) { return direct_flops(call.output(), call.input(1)); },
       .gradient = convolution_gradient},
      {.name = "convolution_input_grad",
       .doc = "The gradient of a convolution's input, which is also a transposed convolution.",
       .inputs = {"gradient", "weight"},
       .attributes = geometry(true),
       .traits = {.internal = true},
       .infer = stated_shape,
       .flops = [](const Call& call) { return direct_flops(call.input(), call.input(1)); },
       .gradient = transposed_gradient},
      {.name = "convolution_weight_grad",
       .doc = "The gradient of a convolution's weight.",
       .inputs = {"gradient", "input"},
       .attributes = geometry(true),
       .traits = {.internal = true, .sums_over_batch = true},
       .infer = stated_shape,
       .flops = [](const Call& call) { return direct_flops(call.input(), call.output()); }},
  };
}

}  // namespace dagweft
