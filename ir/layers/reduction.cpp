#include <cmath>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Expr largest(Expr x, const Sizes& axes, bool keepdim) {
  if (axes.empty()) return x;
  return emit(prim::Amax{.dim = axes, .keepdim = keepdim}, {x});
}

Expr smallest(Expr x, const Sizes& axes, bool keepdim) { return -largest(-x, axes, keepdim); }

template <Expr (*reduce)(Expr, const Sizes&, bool)>
Exprs expand_reduction(Layer& layer) {
  const Expr x = cast(layer.x(), DType::float32);
  Sizes axes = resolve_axes(layer["dim"], x.shape());
  if (axes.empty()) axes = axis_range(0, x.rank());
  return {reduce(x, axes, layer["keepdim"].boolean())};
}

/// Floats whose first maximum along the axis is at the wanted extreme of `x`. float32 cannot tell
/// large integers apart, so those that round to the extreme are ranked by what rounding lost.
Expr search_keys(Expr x, int64_t axis, bool wants_smallest) {
  const auto oriented = [&](Expr value) { return wants_smallest ? -value : value; };
  const Expr rounded = cast(x, DType::float32);
  if (x.dtype() != DType::int32) return oriented(rounded);
  const Expr in_range = where(compare(OpId::lt, rounded, 0x1p31), rounded, 0x1p31 - 128);
  const Expr lost = cast(x - cast(in_range, DType::int32), DType::float32);
  const Expr coarse = oriented(rounded);
  return where(emit(OpId::eq, {coarse, largest(coarse, {axis}, true)}), oriented(lost), -INFINITY);
}

template <bool wants_smallest>
Exprs expand_search(Layer& layer) {
  const Expr x = layer.x();
  const bool keepdim = layer["keepdim"].boolean();
  if (layer["dim"].is_null()) {
    const Expr keys = search_keys(reshape(x, {product(x.shape())}), 0, wants_smallest);
    return {reshape(emit(prim::Argmax{.dim = 0}, {keys}), Shape(keepdim ? x.rank() : 0))};
  }
  const Expr keys = search_keys(x, resolve_axis(layer["dim"].integer(), x.shape()), wants_smallest);
  return {emit(prim::Argmax{.dim = layer["dim"].integer(), .keepdim = keepdim}, {keys})};
}

}  // namespace

// The shift keeps exp from overflowing. An infinite one would give NaN, so it is left out.
Expr log_sum_exp(Expr x, const Sizes& axes, bool keepdim) {
  const Expr top = emit(OpId::detach, {largest(x, axes, true)});
  const Expr shift = where(compare(OpId::lt, emit(OpId::abs, {top}), INFINITY), top, 0);
  const Expr total = sum(emit(OpId::exp, {x - shift}), axes, keepdim);
  return emit(OpId::log, {total}) + reshape(shift, total.shape());
}

OpDefs reduction_layers() {
  const Field keepdim =
      Field::boolean("keepdim", "Keep each reduced axis, with length 1.").defaults_to(false);
  const Fields many = {Field::integers("dim", "The axes to reduce. All if left out."), keepdim};
  const Fields one = {Field::integer("dim", "The axis to search. The flattened input if left out."),
                      keepdim};
  return {
      {.name = "sum",
       .doc = "The sum over some axes, in float32.",
       .attributes = many,
       .traits = {.result = Meaning::arithmetic},
       .expand = expand_reduction<sum>},
      {.name = "mean",
       .doc = "The mean over some axes, in float32.",
       .attributes = many,
       .traits = {.result = Meaning::as_input},
       .expand = expand_reduction<mean>},
      {.name = "amax",
       .doc = "The maximum over some axes, in float32.",
       .attributes = many,
       .traits = {.result = Meaning::as_input},
       .expand = expand_reduction<largest>},
      {.name = "amin",
       .doc = "The minimum over some axes, in float32.",
       .attributes = many,
       .expand = expand_reduction<smallest>},
      {.name = "logsumexp",
       .doc = "`log(sum(exp(x)))` over some axes, without its overflow.",
       .attributes = many,
       .expand = expand_reduction<log_sum_exp>},
      {.name = "argmax",
       .doc = "The first place of the maximum.",
       .attributes = one,
       .expand = expand_search<false>},
      {.name = "argmin",
       .doc = "The first place of the minimum.",
       .attributes = one,
       .expand = expand_search<true>},
  };
}

}  // namespace dagweft
