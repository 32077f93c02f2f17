#include <algorithm>
#include <limits>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Shape reduced_shape(const Shape& shape, const Sizes& axes, bool keepdim) {
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool reduced = std::ranges::binary_search(axes, axis);
    if (!reduced || keepdim) result.push_back(reduced ? Dim(1) : shape[axis]);
  }
  return result;
}

Types infer_reduction(const Call& call) {
  require_dtype(call.input(), DType::float32);
  const Sizes axes = reduced_axes(call.node, call.shape());
  return {{reduced_shape(call.shape(), axes, attr::Sum(call.node).keepdim())}};
}

Types infer_argmax(const Call& call) {
  require_dtype(call.input(), DType::float32);
  const int64_t axis = resolve_axis(attr::Argmax(call.node).dim(), call.shape());
  if (!call.constraints->within_limit(call.shape()[axis], 1 << 24)) {
    throw OpError("takes no axis longer than 16777216");
  }
  return {{reduced_shape(call.shape(), {axis}, attr::Argmax(call.node).keepdim()), DType::int32}};
}

/// A result or its gradient, shaped to broadcast against the input.
Expr with_kept_axes(Expr reduced, const Backward& b) {
  const Shape& shape = b.x().shape();
  return reshape(reduced, reduced_shape(shape, reduced_axes(b.node, shape), true));
}

/// Ties share the gradient equally.
Exprs extremum_gradient(const Backward& b) {
  const Expr chosen = cast(emit(OpId::eq, {b.x(), with_kept_axes(b.y(), b)}), DType::float32);
  const Expr ties = sum(chosen, reduced_axes(b.node, b.x().shape()), true);
  return {chosen * (with_kept_axes(b.g(), b) / ties)};
}

/// Places are counted in float32, which is exact up to 2^24. A NaN is the largest value.
Exprs decompose_argmax(const Exprs& inputs, const Object& attributes) {
  const Expr x = inputs[0];
  const int64_t axis = resolve_axis(attr::Argmax(attributes).dim(), x.shape());
  const Expr largest = emit(prim::Amax{.dim = Sizes{axis}, .keepdim = true}, inputs);
  const Expr is_largest =
      where(emit(OpId::ne, {x, x}), emit(OpId::ne, {x, x}), emit(OpId::eq, {x, largest}));
  Shape along(x.rank() - axis);
  along[0] = x.dim(axis);
  const Expr places = reshape(cast(positions(*x.graph, along[0]), DType::float32), along);
  const Expr first =
      -emit(prim::Amax{.dim = Sizes{axis}, .keepdim = attr::Argmax(attributes).keepdim()},
            {where(is_largest, -places, -std::numeric_limits<double>::infinity())});
  return {cast(first, DType::int32)};
}

Field keepdim() { return Field::boolean("keepdim", "").defaults_to(false); }

OpDef reduction(std::string_view name, std::string_view doc, bool is_sum,
                Exprs (*gradient)(const Backward&)) {
  return {.name = name,
          .doc = doc,
          .attributes = {Field::integers("dim", "All axes if left out."), keepdim()},
          .traits = {.reduction = true,
                     .internal = true,
                     .any_batch_axis = true,
                     .sums_over_batch = is_sum},
          .infer = infer_reduction,
          .gradient = gradient};
}

}  // namespace

OpDefs reduce_ops() {
  return {
      reduction("sum", "The sum over some axes.", /*is_sum=*/true,
                [](const Backward& b) -> Exprs {
                  return {expand(with_kept_axes(b.g(), b), b.x().shape())};
                }),
      reduction("amax", "The maximum over some axes.", /*is_sum=*/false, extremum_gradient),
      {.name = "argmax",
       .doc = "The first place of the maximum along an axis.",
       .attributes = {Field::integer("dim", "").required(), keepdim()},
       .traits = {.internal = true},
       .infer = infer_argmax,
       .decompose = decompose_argmax},
  };
}

}  // namespace dagweft
