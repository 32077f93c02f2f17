#include <dagweft/ir/ops/normalization.hpp>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

Expr inverse_deviation(Expr variance, double eps) { return 1 / emit(OpId::sqrt, {variance + eps}); }

Types infer_moments(const Call& call) {
  require_dtype(call.input(), DType::float32);
  require_rank_at_least(call.shape(), 2);
  return Types(2, {{call.shape()[1]}});
}

Exprs decompose_moments(const Exprs& inputs, const Object& /*attributes*/) {
  const Expr x = inputs[0];
  const Expr centre = mean(x, all_but_channels(x));
  const Expr centred = x - per_channel(centre, x);
  return {centre, mean(centred * centred, all_but_channels(x))};
}

Exprs decompose_batch_norm(const Exprs& inputs, const Object& attributes) {
  const Exprs moments = emit_all(*inputs[0].graph, OpId::moments, {inputs[0]});
  return {normalize_channels(inputs[0], moments[0], moments[1], inputs[1], inputs[2],
                             attr::BatchNorm(attributes).eps()),
          moments[0], moments[1]};
}

/// Two sums over the batch, then one pass whose coefficients are all per channel.
Exprs batch_norm_gradient(const Backward& b) {
  const Expr x = b.x();
  const Expr centred = x - per_channel(b.outputs[1], x);
  const Expr inverse = inverse_deviation(b.outputs[2], attr::BatchNorm(b.node).eps());
  const Expr bias_grad = sum(b.g(), all_but_channels(x));
  const Expr weight_grad = sum(b.g() * centred, all_but_channels(x)) * inverse;

  const Dim count = product(x.shape()) / x.dim(1);
  const Expr scale = b.inputs[1] * inverse;
  const Expr share = scale * ratio(*x.graph, 1, count, -1);
  const Expr correction =
      centred * per_channel(share * weight_grad * inverse, x) + per_channel(share * bias_grad, x);
  return {b.g() * per_channel(scale, x) + correction, weight_grad, bias_grad};
}

Exprs decompose_row_norm(const Exprs& inputs, const Object& attributes) {
  Expr x = inputs[0];
  if (attr::RowNorm(attributes).centred()) x = x - mean(x, {-1}, true);
  const Expr inverse = inverse_deviation(mean(x * x, {-1}, true), attr::RowNorm(attributes).eps());
  return {x * inverse * inputs[1] + inputs[2]};
}

}  // namespace

Sizes all_but_channels(Expr x) {
  Sizes axes = axis_range(1, x.rank());
  axes[0] = 0;
  return axes;
}

Expr per_channel(Expr vector, Expr like) {
  Shape shape(like.rank() - 1);
  shape[0] = vector.dim(0);
  return reshape(vector, shape);
}

Expr normalize_channels(Expr x, Expr mean, Expr variance, Expr weight, Expr bias, double eps) {
  const Expr scale = weight * inverse_deviation(variance, eps);
  return (x - per_channel(mean, x)) * per_channel(scale, x) + per_channel(bias, x);
}

OpDefs normalization_ops() {
  const Field eps = Field::number("eps", "").required();
  const Field centred = Field::boolean("centred", "Subtract the mean first.").defaults_to(true);
  return {
      {.name = "moments",
       .doc = "The mean and the biased variance of each channel of [batch, channels, ...].",
       .outputs = {"mean", "variance"},
       .traits = {.internal = true},
       .infer = infer_moments,
       .decompose = decompose_moments},
      {.name = "batch_norm",
       .doc =
           "Normalizes each channel by the batch's own moments, which are not for a loss to use.",
       .inputs = {"input", "weight", "bias"},
       .outputs = {"output", "mean", "variance"},
       .attributes = {eps},
       .traits = {.internal = true},
       .infer = [](const Call& call) -> Types {
         const Types moments = infer_moments(call);
         return {call.input(), moments[0], moments[1]};
       },
       .gradient = batch_norm_gradient,
       .decompose = decompose_batch_norm},
      {.name = "row_norm",
       .doc = "Layer norm or RMS norm over the last axis, with a weight and a bias of that length.",
       .inputs = {"input", "weight", "bias"},
       .attributes = {eps, centred},
       .traits = {.internal = true, .any_batch_axis = true},
       .infer = float_like_input,
       .gradient =
           [](const Backward& b) {
             return emit_all(*b.g().graph, OpId::row_norm_backward, {b.g(), b.x(), b.inputs[1]},
                             b.node.attributes);
           },
       .decompose = decompose_row_norm},
      {.name = "row_norm_backward",
       .doc = "The three gradients of `row_norm`.",
       .inputs = {"gradient", "input", "weight"},
       .outputs = {"input", "weight", "bias"},
       .attributes = {eps, centred},
       .traits = {.internal = true, .any_batch_axis = true, .sums_over_batch = true},
       .infer = [](const Call& call) -> Types {
         return {call.input(1), call.input(2), call.input(2)};
       }},
  };
}

}  // namespace dagweft
