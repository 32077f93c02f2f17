#include <dagweft/ir/ops/scan.hpp>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Exprs cumsum_gradient(const Backward& b) {
  return {emit(
      prim::Cumsum{.dim = attr::Cumsum(b.node).dim(), .reverse = !attr::Cumsum(b.node).reverse()},
      {b.g()})};
}

Exprs decompose_cumsum(const Exprs& inputs, const Object& attributes) {
  const int64_t axis = attr::Cumsum(attributes).dim();
  if (!attr::Cumsum(attributes).reverse()) return {accumulate_along(inputs[0], axis, OpId::add)};
  const prim::Flip flip{.dims = Sizes{axis}};
  return {emit(flip, {accumulate_along(emit(flip, inputs), axis, OpId::add)})};
}

}  // namespace

// Each round doubles how far back an element has combined those before it.
Expr accumulate_along(Expr x, int64_t axis, OpId op) {
  const Dim length = x.dim(axis);
  const int64_t size = x.constraints().assume_size(length);
  for (int64_t reach = 1; reach < size; reach *= 2) {
    const Expr later = emit(op, {slice(x, axis, reach, length), slice(x, axis, 0, length - reach)});
    x = reshape(concat({slice(x, axis, 0, reach), later}, axis), x.shape());
  }
  return x;
}

OpDefs scan_ops() {
  return {{.name = "cumsum",
           .doc = "The running sum of float32 or int32 along an axis.",
           .attributes = {Field::integer("dim", "Counted from the front.").required(),
                          Field::boolean("reverse", "Start from the end.").defaults_to(false)},
           .traits = {.internal = true},
           .infer = same_as_input,
           .gradient = cumsum_gradient,
           .decompose = decompose_cumsum}};
}

}  // namespace dagweft
