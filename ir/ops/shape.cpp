#include <fmt/format.h>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/sym_int.hpp>

namespace dagweft {
namespace {

Types infer_reshape(const Call& call) {
  Types types = stated_shape(call);
  if (types[0].elements() == call.input().elements()) return types;
  throw OpError(
      fmt::format("cannot turn {} into {}", to_string(call.shape()), to_string(types[0].shape)), {},
      "shape");
}

Types infer_expand(const Call& call) {
  Types types = stated_shape(call);
  if (call.constraints->match(broadcast(call.shape(), types[0].shape, *call.constraints),
                              types[0].shape))
    return types;
  throw OpError(
      fmt::format("cannot expand {} to {}", to_string(call.shape()), to_string(types[0].shape)), {},
      "shape");
}

Types infer_permute(const Call& call) {
  if (resolve_axes(attr::Permute(call.node).dims(), call.shape(), "dims").size() !=
      call.shape().size()) {
    throw OpError(
        fmt::format("must list all {} axes of {}", call.shape().size(), to_string(call.shape())),
        {}, "dims");
  }
  TensorType result{.dtype = call.input().dtype};
  for (const int64_t axis : attr::Permute(call.node).dims()) {
    result.shape.push_back(call.shape()[resolve_axis(axis, call.shape())]);
  }
  return {result};
}

Exprs permute_gradient(const Backward& b) {
  const Sizes axes = attr::Permute(b.node).dims();
  Sizes inverse(axes.size());
  for (int64_t place = 0; place < std::ssize(axes); ++place) {
    inverse[resolve_axis(axes[place], b.x().shape())] = place;
  }
  return {permute(b.g(), inverse)};
}

Types infer_slice(const Call& call) {
  TensorType result = call.input();
  const attr::Slice range(call.node);
  Dim& dim = result.shape[resolve_axis(range.dim(), result.shape)];
  const Dim start = range.start();
  const Dim end = range.end();
  const int64_t step = range.step();
  if (start.size < 0 || start.size >= end.size || end.size > dim.size || step < 1) {
    throw OpError(fmt::format("finds nothing from {} to {} on an axis of length {}",
                              to_string(start), to_string(end), to_string(dim)));
  }
  dim = (end - start + (step - 1)) / step;
  // No axis is empty, so a length such as `min(time / 2, 1)` is a fixed 1, which broadcasts.
  if (dim.formula().is_at_most(1)) dim = 1;
  return {result};
}

Exprs slice_gradient(const Backward& b) {
  Object attributes = b.node.attributes;
  attributes.set("shape", to_json(b.x().shape()));
  return {emit(OpId::slice_backward, {b.g()}, attributes)};
}

Fields slice_attributes() {
  return {Field::integer("dim", "").required(), Field::integer("start", "").or_formula().required(),
          Field::integer("end", "").or_formula().required(),
          Field::integer("step", "").defaults_to(1)};
}

OpDef slice_backward() {
  Fields attributes = slice_attributes();
  attributes.push_back(shape_attribute());
  return {.name = "slice_backward",
          .doc = "Zeros, with the input in the place of a slice.",
          .attributes = attributes,
          .traits = {.view = true, .internal = true},
          .infer = stated_shape};
}

Types infer_concat(const Call& call) {
  TensorType result = call.input();
  const int64_t axis = resolve_axis(attr::Concat(call.node).dim(), result.shape);
  for (size_t index = 1; index < call.size(); ++index) {
    Shape other = call.shape(index);
    if (other.size() == result.shape.size()) other[axis] = result.shape[axis];
    if (!call.constraints->match(other, result.shape)) {
      throw OpError(fmt::format("cannot join {} with {} along axis {}", to_string(call.shape()),
                                to_string(call.shape(index)), axis),
                    "the other axes must be equal");
    }
    require_dtype(call.input(index), result.dtype, "every input");
    result.shape[axis] = result.shape[axis] + call.shape(index)[axis];
  }
  return {result};
}

Exprs concat_gradient(const Backward& b) {
  const int64_t axis = attr::Concat(b.node).dim();
  Exprs parts;
  Dim start = 0;
  for (const Expr part : b.inputs) {
    parts.push_back(slice(b.g(), axis, start, start + part.dim(axis)));
    start = start + part.dim(axis);
  }
  return parts;
}

}  // namespace

OpDefs shape_ops() {
  return {
      {.name = "reshape",
       .doc = "The same elements, in row-major order, under another shape.",
       .attributes = {shape_attribute()},
       .traits = {.view = true, .reshapes = true, .internal = true, .additive = true},
       .infer = infer_reshape,
       .gradient = [](const Backward& b) -> Exprs { return {reshape(b.g(), b.x().shape())}; }},
      {.name = "expand",
       .doc = "Broadcasts to a shape.",
       .attributes = {shape_attribute()},
       .traits = {.elementwise = true, .view = true, .internal = true, .cheap = true},
       .infer = infer_expand,
       .gradient = [](const Backward& b) -> Exprs { return {b.g()}; }},
      {.name = "permute",
       .doc = "Reorders the axes.",
       .attributes = {Field::integers("dims", "The input's axes, in their new order.").required()},
       .traits =
           {.view = true, .any_batch_axis = true, .additive = true, .result = Meaning::as_input},
       .infer = infer_permute,
       .gradient = permute_gradient},
      {.name = "slice",
       .doc = "Every `step`th index from `start` up to `end`, both within the axis.",
       .attributes = slice_attributes(),
       .traits = {.view = true, .internal = true},
       .infer = infer_slice,
       .gradient = slice_gradient},
      slice_backward(),
      {.name = "concat",
       .doc = "Joins its inputs along an axis.",
       .inputs = {"tensors..."},
       .attributes = {Field::integer("dim", "The axis to join along.").defaults_to(0)},
       .traits = {.view = true},
       .infer = infer_concat,
       .gradient = concat_gradient},
  };
}

}  // namespace dagweft
