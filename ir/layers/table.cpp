#include <fmt/format.h>

#include <cmath>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/normalization.hpp>
#include <dagweft/ir/prims.hpp>

// Layers that networks for tables need.

namespace dagweft {
namespace {

/// Each member gets a loss of its own in the graph.
constexpr int64_t most_members = 256;

Expr between(Expr x, Expr lowest, Expr highest) {
  return emit(OpId::minimum, {emit(OpId::maximum, {x, lowest}), highest});
}

Exprs expand_quantile_bins(Layer& layer) {
  const Expr x = float_input(layer);
  if (x.rank() != 2 || input_behind(layer.graph, x.value).empty()) {
    throw OpError("needs an input of the model, of the shape [batch, features]",
                  "its edges are fitted to the data before training, so put it first");
  }
  const int64_t bins = layer["bins"].integer();
  const Expr edges = layer.buffer("edges", {{fixed_length(x, 1), bins + 1}}, 0);
  const Expr starts = slice(edges, 1, 0, bins);
  const Expr widths = slice(edges, 1, 1, bins + 1) - starts;
  const Expr has_width = compare(OpId::gt, widths, 0);
  const Expr slopes = where(has_width, 1 / where(has_width, widths, 1), 0);
  const Expr range = layer.buffer("range", {{2, x.dim(1)}}, 0);
  const Expr clamped = between(x, select(range, 0, 0), select(range, 0, 1));
  const Expr parts = (unsqueeze(clamped, 2) - starts) * slopes;
  return {between(parts, scalar(layer.graph, 0), scalar(layer.graph, 1)), clamped};
}

Exprs expand_gate(Layer& layer) {
  const Expr x = float_input(layer);
  require_rank_at_least(x.shape(), 2);
  return {x * per_channel(layer.parameter("weight", {fixed_length(x, 1)}, constant_init(1)), x)};
}

Exprs expand_ensemble_mean(Layer& layer) {
  const Expr members = float_input(layer);
  require_rank_at_least(members.shape(), 2);
  const int64_t count = fixed_length(members, 1);
  if (count > most_members) {
    throw OpError(fmt::format("has {} members along axis 1; the limit is {}", count, most_members));
  }
  if (!layer["logits"].boolean()) return {mean(members, {1})};
  require_rank_at_least(members.shape(), 3);
  const Expr logs = emit(prim::LogSoftmax{.dim = -1}, {members});
  return {log_sum_exp(logs, {1}, false) - std::log(count)};
}

}  // namespace

OpDefs table_layers() {
  return {
      {.name = "quantile_bins",
       .doc =
           "Encodes each feature of an input [batch, features] as `bins` values, which rise from "
           "0 to 1 one after another as it crosses its `edges`. Training first fits those to the "
           "quantiles of its rows. `clamped` is the input, kept within the `range` of all rows "
           "that it has been trained on.",
       .outputs = {"output", "clamped"},
       .attributes = {count_field("bins", "For each feature.").at_most(1024).defaults_to(32)},
       .expand = expand_quantile_bins},
      {.name = "gate",
       .doc =
           "Multiplies each channel of [batch, channels, ...] by a learned `weight`, from 1. Under "
           "a group's `lasso`, it closes on features that do not help.",
       .expand = expand_gate},
      {.name = "ensemble_mean",
       .doc =
           "The mean of the members of an ensemble, which lie along axis 1. In training, a loss "
           "that reads it is the mean of the members' own losses, so that each learns by itself.",
       .attributes = {Field::boolean("logits",
                                     "The last axis scores classes. The result is then the "
                                     "logarithm of their mean probabilities.")
                          .defaults_to(false)},
       .expand = expand_ensemble_mean},
  };
}

}  // namespace dagweft
