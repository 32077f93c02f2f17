#include <numbers>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/dropout.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

Exprs expand_gaussian_noise(Layer& layer) {
  const Expr scale = layer.inputs.size() > 1 ? layer.inputs[1] : scalar(layer.graph, 1);
  const Expr x =
      expand(float_input(layer), broadcast(layer.x().shape(), scale.shape(), scale.constraints()));
  if (!layer.training()) return {x};
  const Expr noise =
      standard_normal([&](uint64_t stream) { return uniform_draws(layer, x.shape(), stream); });
  return {x + scale * layer["std"].number() * noise};
}

template <int64_t axes>
Exprs expand_channel_dropout(Layer& layer) {
  const Expr x = spatial_input(layer, axes);
  Shape mask = {x.dim(0), x.dim(1)};
  mask.resize(x.rank());
  return {dropout(layer, x, layer["p"].number(), mask)};
}

Exprs expand_drop_path(Layer& layer) {
  const Expr x = float_input(layer);
  require_rank_at_least(x.shape(), 1);
  Shape mask = {x.dim(0)};
  mask.resize(x.rank());
  const double p = layer["drop_prob"].number();
  if (layer["scale_by_keep"].boolean()) return {dropout(layer, x, p, mask)};
  if (!layer.training() || p == 0) return {x};
  return {x * compare(OpId::ge, uniform_draws(layer, mask), p)};
}

}  // namespace

Expr uniform_draws(Layer& layer, const Shape& shape, uint64_t stream) {
  const auto key = static_cast<int64_t>(derive_key(layer.random_key(), stream));
  return emit(prim::RandomUniform{.shape = shape, .key = key}, {layer.step()});
}

// Box and Muller's method.
Expr standard_normal(const std::function<Expr(uint64_t stream)>& uniform) {
  const Expr radius = emit(OpId::sqrt, {emit(OpId::log, {1 - uniform(0)}) * -2});
  return radius * emit(OpId::cos, {uniform(1) * (2 * std::numbers::pi)});
}

Expr dropout(Layer& layer, Expr x, double p, const Shape& shape, uint64_t stream) {
  if (!layer.training() || p == 0) return x;
  if (p == 1) return x * 0;
  return dropped(x, uniform_draws(layer, shape, stream), p);
}

OpDefs dropout_layers() {
  const Fields fields = {probability_field("p", "The probability of being dropped.", 0.5)};
  const std::string_view channel_doc = "`dropout` of whole channels.";
  const Traits dropping = {.random = true, .result = Meaning::as_input};
  return {
      {.name = "dropout",
       .doc = "In training, zeroes elements at random and scales the rest by `1 / (1 - p)`.",
       .attributes = fields,
       .traits = {.random = true, .result = Meaning::as_input, .keeps_columns = true},
       .expand = [](Layer& layer) -> Exprs {
         return {dropout(layer, float_input(layer), layer["p"].number(), layer.x().shape())};
       }},
      {.name = "dropout1d",
       .doc = channel_doc,
       .attributes = fields,
       .traits = dropping,
       .expand = expand_channel_dropout<1>},
      {.name = "dropout2d",
       .doc = channel_doc,
       .attributes = fields,
       .traits = dropping,
       .expand = expand_channel_dropout<2>},
      {.name = "dropout3d",
       .doc = channel_doc,
       .attributes = fields,
       .traits = dropping,
       .expand = expand_channel_dropout<3>},
      {.name = "drop_path",
       .doc = "`dropout` of whole samples. On a residual branch, it is stochastic depth.",
       .attributes = {probability_field("drop_prob", "The probability of being dropped.", 0.0),
                      Field::boolean("scale_by_keep", "Scale the rest by `1 / (1 - drop_prob)`.")
                          .defaults_to(true)},
       .traits = dropping,
       .expand = expand_drop_path},
      {.name = "gaussian_noise",
       .doc = "In training, adds `std * scale * noise` from a standard normal distribution. On a "
              "mean and a deviation, it samples a variational autoencoder's code.",
       .inputs = {"input", "scale?"},
       .attributes = {Field::number("std", "The deviation, where `scale` is 1.")
                          .at_least(0)
                          .defaults_to(1.0)},
       .traits = {.random = true},
       .expand = expand_gaussian_noise},
  };
}

}  // namespace dagweft
