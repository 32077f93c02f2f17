#include <cmath>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>

namespace dagweft {
namespace {

Expr largest(Expr x, const Sizes& axes, bool keepdim) {
  if (axes.empty()) return x;
  return emit("amax", {x}, {{"dim", axes}, {"keepdim", keepdim}});
}

Expr smallest(Expr x, const Sizes& axes, bool keepdim) { return -largest(-x, axes, keepdim); }

/// The shift keeps exp from overflowing. An infinite one would give NaN, so it is left out.
Expr log_sum_exp(Expr x, const Sizes& axes, bool keepdim) {
  const Expr top = emit("detach", {largest(x, axes, true)});
  const Expr shift = where(compare("lt", emit("abs", {top}), INFINITY), top, 0);
  const Expr total = sum(emit("exp", {x - shift}), axes, keepdim);
  return emit("log", {total}) + reshape(shift, total.shape());
}

template <Expr (*reduce)(Expr, const Sizes&, bool)>
Exprs expand_reduction(Layer& layer) {
  const Expr x = cast(layer.x(), DType::float32);
  Sizes axes = resolve_axes(layer["dim"], x.shape());
  if (axes.empty()) axes = axis_range(0, x.rank());
  return {reduce(x, axes, layer["keepdim"].boolean())};
}

Expr place_of_largest(const Layer& layer, Expr x) {
  const bool keepdim = layer["keepdim"].boolean();
  if (!layer["dim"].is_null())
    return emit("argmax", {x}, {{"dim", layer["dim"]}, {"keepdim", keepdim}});
  const Expr place = emit("argmax", {reshape(x, {product(x.shape())})}, {{"dim", 0}});
  return reshape(place, Shape(keepdim ? x.rank() : 0));
}

}  // namespace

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
       .expand = expand_reduction<sum>},
      {.name = "mean",
       .doc = "The mean over some axes, in float32.",
       .attributes = many,
       .expand = expand_reduction<mean>},
      {.name = "amax",
       .doc = "The maximum over some axes, in float32.",
       .attributes = many,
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
       .expand = [](Layer& layer) -> Exprs {
         return {place_of_largest(layer, cast(layer.x(), DType::float32))};
       }},
      {.name = "argmin",
       .doc = "The first place of the minimum.",
       .attributes = one,
       .expand = [](Layer& layer) -> Exprs {
         return {place_of_largest(layer, -cast(layer.x(), DType::float32))};
       }},
  };
}

}  // namespace dagweft
