#include <fmt/format.h>

#include <bit>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Types infer_lookup(const Call& call) {
  require_dtype(call.input(1), DType::int32, "its indices");
  Shape shape = call.shape(1);
  shape.push_back(call.shape().at(1));
  return {{shape, call.input().dtype}};
}

Exprs lookup_gradient(const Backward& b) {
  const attr::Lookup lookup(b.node);
  return {emit(
      prim::LookupBackward{
          .shape = b.x().shape(), .frozen_row = lookup.frozen_row(), .sparse = lookup.sparse()},
      {b.g(), b.inputs[1]})};
}

Types infer_gather(const Call& call) {
  require_dtype(call.input(1), DType::int32, "its index");
  const int64_t axis = resolve_axis(attr::Gather(call.node).dim(), call.shape());
  Shape index = call.shape(1);
  if (index.size() == 1) {
    TensorType result = call.input();
    result.shape[axis] = index[0];
    return {result};
  }
  if (index.size() == call.shape().size()) index[axis] = call.shape()[axis];
  if (call.constraints->match(index, call.shape())) return {{call.shape(1), call.input().dtype}};
  throw OpError(fmt::format("cannot index {} with {} along axis {}", to_string(call.shape()),
                            to_string(call.shape(1)), axis),
                "the other axes must be equal");
}

std::optional<IndexRange> gather_range(const Call& call) {
  return IndexRange{1,
                    call.shape()[resolve_axis(attr::Gather(call.node).dim(), call.shape())].size};
}

Exprs gather_gradient(const Backward& b) {
  return {emit(prim::GatherBackward{.shape = b.x().shape(), .dim = attr::Gather(b.node).dim()},
               {b.g(), b.inputs[1]})};
}

Types infer_gather_backward(const Call& call) {
  require_dtype(call.input(), DType::float32);
  require_dtype(call.input(1), DType::int32, "its index");
  Types types = stated_shape(call);
  const int64_t axis = resolve_axis(attr::GatherBackward(call.node).dim(), call.shape());
  Sizes sizes = sizes_of(call.shape());
  const Sizes index = sizes_of(call.shape(1));
  const bool index_fits = index == sizes || index == Sizes{sizes[axis]};
  if (types[0].rank() == call.input().rank()) sizes[axis] = types[0].shape[axis].size;
  if (index_fits && sizes == sizes_of(types[0].shape)) return types;
  throw OpError(fmt::format("cannot add {} into {} by the index {}", to_string(call.shape()),
                            to_string(types[0].shape), to_string(call.shape(1))));
}

std::optional<IndexRange> gather_backward_range(const Call& call) {
  const Shape& shape = call.output().shape;
  return IndexRange{1, shape[resolve_axis(attr::GatherBackward(call.node).dim(), shape)].size};
}

Exprs gather_backward_gradient(const Backward& b) {
  return {emit(prim::Gather{.dim = attr::GatherBackward(b.node).dim()}, {b.g(), b.inputs[1]})};
}

Types infer_argsort(const Call& call) {
  const attr::Argsort order(call.node);
  TensorType result{call.shape(), DType::int32};
  Dim& length = result.shape[resolve_axis(order.dim(), result.shape)];
  if (order.count().size < 1 || order.count().size > length.size)
    throw OpError(fmt::format("cannot take {} of {}", order.count().size, length.size));
  length = order.count();
  return {result};
}

/// A comparison for each element and each halving of the count.
double argsort_flops(const Call& call) {
  return static_cast<double>(call.input().elements()) *
         std::bit_width(static_cast<uint64_t>(attr::Argsort(call.node).count().size));
}

}  // namespace

OpDefs index_ops() {
  const Field frozen_row = Field::integer("frozen_row", "Gets no gradient.").defaults_to(-1);
  const Field sparse =
      Field::boolean("sparse", "The update takes the gradient row by row.").defaults_to(false);
  const Field dim = Field::integer("dim", "The axis that the index runs along.").required();
  return {
      {.name = "lookup",
       .doc = "The rows of a table [count, width] that the indices [...] name, as [..., width].",
       .inputs = {"table", "indices"},
       .attributes = {frozen_row, sparse},
       .traits = {.view = true, .internal = true},
       .infer = infer_lookup,
       .indices =
           [](const Call& call) { return std::optional(IndexRange{1, call.shape()[0].size}); },
       .gradient = lookup_gradient},
      {.name = "lookup_backward",
       .doc = "Adds each row of the gradient to the row of a zero table that its index names.",
       .inputs = {"gradient", "indices"},
       .attributes = {shape_attribute(), frozen_row, sparse},
       .traits = {.internal = true, .any_batch_axis = true, .sums_over_batch = true},
       .infer = stated_shape},
      {.name = "gather",
       .doc =
           "For each element of `index`, the input's element at that place along `dim`. A vector "
           "of indices serves all places of the other axes.",
       .inputs = {"input", "index"},
       .attributes = {dim},
       .traits = {.view = true, .internal = true},
       .infer = infer_gather,
       .indices = gather_range,
       .gradient = gather_gradient},
      {.name = "gather_backward",
       .doc = "Adds each element of the gradient to the place that `gather` read it from.",
       .inputs = {"gradient", "index"},
       .attributes = {shape_attribute(), dim},
       .traits = {.internal = true},
       .infer = infer_gather_backward,
       .indices = gather_backward_range,
       .gradient = gather_backward_gradient},
      {.name = "argsort",
       .doc = "The places of the first elements of an axis in sorted order. Equal elements keep "
              "their order, and NaN is the largest.",
       .attributes = {Field::integer("dim", "Counted from the front.").required(),
                      Field::boolean("descending", "").defaults_to(false),
                      Field::integer("count", "How many.").or_formula().required()},
       .traits = {.internal = true, .no_gradient = true},
       .infer = infer_argsort,
       .flops = argsort_flops},
  };
}

}  // namespace dagweft
