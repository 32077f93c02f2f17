#include <fmt/format.h>

#include <numbers>
#include <utility>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/normalization.hpp>

// A `where` picks between the pieces of a function. Both pieces are computed and differentiated, so
// the one not picked is fed a harmless value wherever it could overflow.

namespace dagweft {
namespace {

Expr as_float(const Layer& layer) { return cast(layer.x(), DType::float32); }

/// Replaces by `bound` each element for which the comparison with `bound` holds. NaN stays NaN.
Expr replace_if(Expr x, OpId comparison, double bound, DType dtype = DType::float32) {
  const Expr limit = full(*x.graph, {.dtype = dtype}, bound);
  return where(emit(comparison, {x, limit}), limit, x);
}

Expr saturate(Expr x, double low, double high) {
  return replace_if(replace_if(x, OpId::le, low), OpId::ge, high);
}

Expr soft_plus(Expr x, double threshold) {
  const Expr curved = compare(OpId::le, x, threshold);
  return where(curved, emit(OpId::log1p, {emit(OpId::exp, {where(curved, x, 0)})}), x);
}

Exprs expand_softplus(Layer& layer) {
  const double beta = layer["beta"].number();
  const double threshold = layer["threshold"].number();
  if (beta == 1) return {soft_plus(as_float(layer), threshold)};
  return {soft_plus(as_float(layer) * beta, threshold) * (1 / beta)};
}

Exprs expand_gelu(Layer& layer) {
  const Expr x = as_float(layer);
  if (layer["approximate"].text() == "none") return {emit(OpId::gelu, {x})};
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return {x * emit(OpId::sigmoid, {x * (x * x * (0.044715 * slope) + slope)})};
}

Expr exponential_unit(Expr x, double alpha) {
  const Expr negative = compare(OpId::le, x, 0);
  return where(negative, emit(OpId::expm1, {where(negative, x, 0)}) * alpha, x);
}

Expr leak(Expr x, Expr slope) { return where(compare(OpId::gt, x, 0), x, x * slope); }

Exprs expand_prelu(Layer& layer) {
  const Expr x = as_float(layer);
  const int64_t count = layer["num_parameters"].integer();
  if (count > 1 && (x.rank() < 2 || x.dim(1) != Dim(count))) {
    throw OpError(fmt::format("has {} slopes, but its input {} does not have that many channels",
                              count, to_string(x.shape())),
                  "use 1, or the length of axis 1", "num_parameters");
  }
  const Expr slopes = layer.parameter("weight", {count}, constant_init(0.25));
  return {leak(x, count == 1 ? reshape(slopes, {}) : per_channel(slopes, x))};
}

Exprs expand_glu(Layer& layer) {
  const Expr x = float_input(layer);
  const int64_t axis = resolve_axis(layer["dim"].integer(), x.shape());
  const Dim half = x.dim(axis) / 2;
  if (!x.constraints().equal(half * 2, x.dim(axis))) {
    throw OpError(fmt::format("cannot halve axis {} of {}", axis, to_string(x.shape())),
                  "its length must be even", "dim");
  }
  return {slice(x, axis, 0, half) * emit(OpId::sigmoid, {slice(x, axis, half, half * 2)})};
}

Exprs expand_clamp(Layer& layer) {
  const Json& low = layer["min"];
  const Json& high = layer["max"];
  if (low.is_null() && high.is_null()) throw OpError("needs `min`, `max` or both");
  if (!low.is_null() && !high.is_null() && low.number() > high.number()) {
    throw OpError("has its `min` above its `max`", {}, "min");
  }
  Expr x = layer.x();
  for (const auto& [comparison, bound] : {std::pair{OpId::le, &low}, {OpId::ge, &high}}) {
    if (bound->is_null()) continue;
    // Whole bounds leave integers, such as indices, as they are.
    const bool whole = x.dtype() == DType::int32 && bound->is_integer() &&
                       std::in_range<int32_t>(bound->integer());
    x = replace_if(x, comparison, bound->number(), whole ? DType::int32 : DType::float32);
  }
  return {x};
}

}  // namespace

OpDefs activation_layers() {
  return {
      elementwise_layer("gelu", "`x * P(X <= x)` for a standard normal X.",
                        {Field::text("approximate", "`tanh` is the approximation that GPT-2 uses.")
                             .one_of({"none", "tanh"})
                             .defaults_to("none")},
                        expand_gelu)
          .yields(Meaning::activations),
      elementwise_layer("leaky_relu", "`x` above 0, and `negative_slope * x` below.",
                        {Field::number("negative_slope", "The slope below 0.").defaults_to(0.01)},
                        [](Layer& layer) -> Exprs {
                          return {leak(as_float(layer),
                                       scalar(layer.graph, layer["negative_slope"].number()))};
                        })
          .yields(Meaning::activations),
      elementwise_layer(
          "prelu", "`leaky_relu` with the learned slope `weight`, from 0.25.",
          {count_field("num_parameters", "1, or the number of channels.").defaults_to(1)},
          expand_prelu)
          .yields(Meaning::activations),
      elementwise_layer("elu", "`x` above 0, and `alpha * (exp(x) - 1)` below.",
                        {Field::number("alpha", "The depth of the floor.").defaults_to(1.0)},
                        [](Layer& layer) -> Exprs {
                          return {exponential_unit(as_float(layer), layer["alpha"].number())};
                        })
          .yields(Meaning::activations),
      elementwise_layer("selu", "`1.0507 * elu(x)`, with an `alpha` of 1.6733.", {},
                        [](Layer& layer) -> Exprs {
                          return {1.0507009873554805 *
                                  exponential_unit(as_float(layer), 1.6732632423543772)};
                        })
          .yields(Meaning::activations),
      elementwise_layer(
          "softplus", "`log(1 + exp(beta * x)) / beta`.",
          {Field::number("beta", "The sharpness of the bend.").above(0).defaults_to(1.0),
           Field::number("threshold", "Where `beta * x` is above it, the result is `x`.")
               .at_most(80)
               .defaults_to(20.0)},
          expand_softplus)
          .yields(Meaning::activations),
      elementwise_layer("mish", "`x * tanh(softplus(x))`.", {},
                        [](Layer& layer) -> Exprs {
                          const Expr x = as_float(layer);
                          return {x * emit(OpId::tanh, {soft_plus(x, 20)})};
                        })
          .yields(Meaning::activations),
      elementwise_layer("relu6", "`min(max(x, 0), 6)`.", {},
                        [](Layer& layer) -> Exprs { return {saturate(as_float(layer), 0, 6)}; })
          .yields(Meaning::activations),
      elementwise_layer(
          "hardsigmoid", "`relu6(x + 3) / 6`.", {},
          [](Layer& layer) -> Exprs { return {emit(OpId::hardsigmoid, {as_float(layer)})}; })
          .yields(Meaning::probabilities),
      elementwise_layer(
          "hardswish", "`x * hardsigmoid(x)`.", {},
          [](Layer& layer) -> Exprs { return {emit(OpId::hardswish, {as_float(layer)})}; })
          .yields(Meaning::activations),
      elementwise_layer(
          "clamp", "Keeps each element between two bounds.",
          {Field::number("min", "The lower bound."), Field::number("max", "The upper bound.")},
          expand_clamp),
      {.name = "glu",
       .doc = "`a * sigmoid(b)`, where `a` and `b` are the halves of an axis.",
       .attributes = {Field::integer("dim", "The axis to halve.").defaults_to(-1)},
       .traits = {.result = Meaning::activations},
       .expand = expand_glu},
      {.name = "identity",
       .doc = "Its input, under another name.",
       .traits = {.elementwise = true, .result = Meaning::as_input, .keeps_columns = true},
       .expand = [](Layer& layer) { return layer.inputs; }},
  };
}

}  // namespace dagweft
