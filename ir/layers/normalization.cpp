#include <dagweft/ir/ops/normalization.hpp>

#include <fmt/format.h>

#include <limits>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/window.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// A parameter that starts at `value`, or just that value if it is not to be learned.
Expr learned_or_fixed(Layer& layer, bool learned, std::string_view name, const Shape& shape,
                      double value) {
  return learned ? layer.parameter(name, shape, constant_init(value))
                 : full(layer.graph, {shape}, value);
}

Expr channels_input(const Layer& layer) {
  require_rank_at_least(layer.x().shape(), 2);
  return float_input(layer);
}

Exprs expand_batch_norm(Layer& layer) {
  const Expr x = channels_input(layer);
  const TensorType vector{{fixed_length(x, 1)}};
  const Expr weight = learned_or_fixed(layer, layer["affine"].boolean(), "weight", vector.shape, 1);
  const Expr bias = learned_or_fixed(layer, layer["affine"].boolean(), "bias", vector.shape, 0);
  const auto by_batch = [&] {
    return emit_all(layer.graph, prim::BatchNorm{.eps = layer["eps"].number()}, {x, weight, bias});
  };
  if (!layer["track_running_stats"].boolean()) return {by_batch()[0]};

  const Expr centre = layer.buffer("running_mean", vector, 0);
  const Expr variance = layer.buffer("running_var", vector, 1);
  const Expr batches = layer.buffer("num_batches_tracked", {.dtype = DType::int32}, 0);
  const bool is_learning = layer.training() && !layer.frozen();
  const Dim count = product(x.shape()) / vector.shape[0];
  // A single value for each channel has no variance, so a last batch of one row is treated as in
  // inference.
  if (!is_learning || !x.constraints().branch_on_at_least(count, 2)) {
    return {normalize_channels(x, centre, variance, weight, bias, layer["eps"].number())};
  }
  const Exprs results = by_batch();
  const double momentum = layer["momentum"].number();
  const Expr unbiased_share = ratio(layer.graph, count, count - 1, momentum);
  layer.update_buffer("running_mean", centre * (1 - momentum) + results[1] * momentum);
  layer.update_buffer("running_var", variance * (1 - momentum) + results[2] * unbiased_share);
  layer.update_buffer("num_batches_tracked", batches + full(layer.graph, batches.type(), 1));
  return {results[0]};
}

/// The last axes of the input, which `normalized_shape` must repeat if it is given.
Shape normalized_axes(const Layer& layer) {
  const Expr x = float_input(layer);
  require_rank_at_least(x.shape(), 1);
  if (layer["normalized_shape"].is_null()) return {fixed_length(x, -1)};
  Shape stated = fixed_shape(layer["normalized_shape"].integers());
  if (!stated.empty() && std::ssize(stated) <= x.rank() &&
      stated == Shape(x.shape().end() - std::ssize(stated), x.shape().end())) {
    return stated;
  }
  throw OpError(fmt::format("normalizes {}, but its input {} does not end so", to_string(stated),
                            to_string(x.shape())),
                "leave `normalized_shape` out to normalize the last axis", "normalized_shape");
}

Expr normalize_rows(Layer& layer, bool centred) {
  const Expr x = layer.x();
  const Shape axes = normalized_axes(layer);
  const bool affine = layer["elementwise_affine"].boolean();
  const Expr weight = learned_or_fixed(layer, affine, "weight", axes, 1);
  const Expr bias =
      learned_or_fixed(layer, affine && centred && layer["bias"].boolean(), "bias", axes, 0);
  const Dim width = product(axes);
  Shape rows(x.shape().begin(), x.shape().end() - std::ssize(axes));
  rows.push_back(width);
  const Expr y = emit(prim::RowNorm{.eps = layer["eps"].number(), .centred = centred},
                      {reshape(x, rows), reshape(weight, {width}), reshape(bias, {width})});
  return reshape(y, x.shape());
}

/// Each sample's mean over a group of channels, as [batch, channels, 1...]. Groups are formed only
/// of the channels' own means, so any layout of the image serves as it is.
Expr group_mean(Expr x, int64_t groups) {
  const Expr means = mean(x, axis_range(2, x.rank()), true);
  const Shape grouped = {x.dim(0), groups, x.dim(1).size / groups};
  return reshape(expand(mean(reshape(means, grouped), {2}, true), grouped), means.shape());
}

Expr normalize_groups(Layer& layer, int64_t groups) {
  const Expr x = channels_input(layer);
  const int64_t channels = fixed_length(x, 1);
  if (channels % groups != 0) {
    throw OpError(fmt::format("cannot split {} channels into {} groups", channels, groups), {},
                  "num_groups");
  }
  // The gradient reaches the mean only through the residual that rounding leaves, which saves two
  // passes in backward.
  const Expr centred = x - emit(OpId::detach, {group_mean(x, groups)});
  const Expr rest = group_mean(centred, groups);
  Expr scale =
      1 / emit(OpId::sqrt, {group_mean(centred * centred, groups) + layer["eps"].number()});
  if (!layer["affine"].boolean()) return centred * scale + -(rest * scale);
  scale = scale * per_channel(layer.parameter("weight", {channels}, constant_init(1)), x);
  const Expr bias = layer.parameter("bias", {channels}, constant_init(0));
  return centred * scale + (per_channel(bias, x) - rest * scale);
}

Exprs expand_local_response_norm(Layer& layer) {
  const Expr x = channels_input(layer);
  const int64_t size = layer["size"].integer();
  const double share = layer["alpha"].number() / static_cast<double>(size);
  const Object neighbours = {
      {"type", "sliding"}, {"kernel", size}, {"padding", size / 2}, {"weight", share}};
  const Expr energy = resample(x * x, 1, neighbours, x.dim(1)) + layer["k"].number();
  return {x * emit(OpId::pow, {energy, scalar(layer.graph, -layer["beta"].number())})};
}

Field eps_field(double value = 1e-5) {
  return Field::number("eps", "Added to the variance.").at_least(0).defaults_to(value);
}

Field affine_field(bool value) {
  return Field::boolean("affine", "Learn a `weight` and a `bias` for each channel.")
      .defaults_to(value);
}

}  // namespace

OpDefs normalization_layers() {
  const Field shape = per_axis_field(
      "normalized_shape", "The last axes, to normalize together. The last alone if left out.", 1);
  const Field elementwise =
      Field::boolean("elementwise_affine", "Learn a `weight` for each element.").defaults_to(true);
  return {
      {.name = "batch_norm",
       .doc = "Normalizes each channel of [batch, channels, ...]: in training by the batch's mean "
              "and variance, and otherwise by `running_mean` and `running_var`.",
       .attributes = {eps_field(),
                      Field::number("momentum", "The share of a batch in the running statistics.")
                          .at_least(0)
                          .at_most(1)
                          .defaults_to(0.1),
                      affine_field(true),
                      Field::boolean("track_running_stats", "If false, always use the batch's own.")
                          .defaults_to(true)},
       .traits = {.normalization = true},
       .expand = expand_batch_norm},
      {.name = "layer_norm",
       .doc = "Gives each row a mean of 0 and a variance of 1, then scales and shifts it.",
       .attributes = {shape, eps_field(), elementwise, bias_field()},
       .traits = {.normalization = true},
       .expand = [](Layer& layer) -> Exprs { return {normalize_rows(layer, true)}; }},
      {.name = "rms_norm",
       .doc = "Divides each row by its root mean square, then scales it.",
       .attributes = {shape, eps_field(std::numeric_limits<float>::epsilon()), elementwise},
       .traits = {.normalization = true},
       .expand = [](Layer& layer) -> Exprs { return {normalize_rows(layer, false)}; }},
      {.name = "group_norm",
       .doc = "Normalizes each group of channels of each sample of [batch, channels, ...].",
       .attributes = {count_field("num_groups", "It must divide the channels.").required(),
                      eps_field(), affine_field(true)},
       .traits = {.normalization = true},
       .expand = [](Layer& layer) -> Exprs {
         return {normalize_groups(layer, layer["num_groups"].integer())};
       }},
      {.name = "local_response_norm",
       .doc = "`x / (k + alpha * mean(x^2))^beta`, with the mean over neighbouring channels.",
       .attributes = {count_field("size", "The channels in a neighbourhood.").required(),
                      Field::number("alpha", "The factor.").defaults_to(1e-4),
                      Field::number("beta", "The exponent.").defaults_to(0.75),
                      Field::number("k", "The offset.").defaults_to(1.0)},
       .traits = {.normalization = true},
       .expand = expand_local_response_norm},
      {.name = "instance_norm",
       .doc = "Normalizes each channel of each sample of [batch, channels, spatial...].",
       .attributes = {eps_field(), affine_field(false)},
       .traits = {.normalization = true},
       .expand = [](Layer& layer) -> Exprs {
         require_rank_at_least(layer.x().shape(), 3);
         return {normalize_groups(layer, layer.x().dim(1).size)};
       }},
  };
}

}  // namespace dagweft
