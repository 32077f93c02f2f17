#include <fmt/format.h>

#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/layers/loss.hpp>

// Distances between embeddings, and the loss that ranks by them.

namespace dagweft {
namespace {

Expr distance_between(const Layer& layer, size_t first, size_t second) {
  const Expr difference = float_input(layer, first) - float_input(layer, second);
  require_rank_at_least(difference.shape(), 1);
  return vector_norm(difference + layer["eps"].number(), layer["p"].number(),
                     {difference.rank() - 1}, false);
}

Exprs expand_pairwise_distance(Layer& layer) {
  const Expr distances = distance_between(layer, 0, 1);
  return {layer["keepdim"].boolean() ? unsqueeze(distances, distances.rank()) : distances};
}

Exprs expand_triplet_margin_loss(Layer& layer) {
  const Expr anchor = layer.x();
  for (const Expr other : layer.inputs) {
    if (other.rank() == anchor.rank()) continue;
    throw OpError(fmt::format("cannot compare the anchor {} with {}", to_string(anchor.shape()),
                              to_string(other.shape())),
                  "give three embeddings with as many axes, such as [batch, features]");
  }
  if (anchor.rank() > 0 && anchor.dim(-1).depends_on(batch_name)) {
    throw OpError(
        fmt::format("would take the batch axis of {} for the features", to_string(anchor.shape())),
        "give three embeddings [batch, features]");
  }
  Expr apart = distance_between(layer, 0, 2);
  if (layer["swap"].boolean()) apart = emit(OpId::minimum, {apart, distance_between(layer, 1, 2)});
  const Expr shortfall = layer["margin"].number() + distance_between(layer, 0, 1) - apart;
  return {reduce_losses(layer, emit(OpId::relu, {shortfall}))};
}

}  // namespace

OpDefs distance_layers() {
  const Field p = Field::number("p", "The exponent of the norm.").above(0).defaults_to(2.0);
  const Field eps =
      Field::number("eps", "Is added to each difference.").at_least(0).defaults_to(1e-6);
  return {
      {.name = "pairwise_distance",
       .doc = "The norm of `x1 - x2 + eps` along the last axis.",
       .inputs = {"x1", "x2"},
       .attributes =
           {p, eps, Field::boolean("keepdim", "Keep that axis, with length 1.").defaults_to(false)},
       .expand = expand_pairwise_distance},
      {.name = "triplet_margin_loss",
       .doc = "By how much the anchor fails to be nearer to `positive` than to `negative` by "
              "`margin`, in `pairwise_distance`.",
       .inputs = {"anchor", "positive", "negative"},
       .attributes =
           {Field::number("margin", "The lead that costs nothing.").above(0).defaults_to(1.0), p,
            eps,
            Field::boolean("swap", "Measure the negative from the positive, if that is nearer.")
                .defaults_to(false),
            reduction_field()},
       .traits = {.loss = LossKind::embedding},
       .expand = expand_triplet_margin_loss},
  };
}

}  // namespace dagweft
