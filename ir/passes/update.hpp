#pragma once

#include <dagweft/ir/expr.hpp>
#include <dagweft/support/field.hpp>

// From gradients to new weights. Nearly all of it is elementwise formulas, which the backend fuses.

namespace dagweft {

// Scalar inputs that the trainer supplies, where the settings call for them.
/// int32, from 1: the count of updates under `train.accumulate`, where `step_input` counts batches.
inline constexpr std::string_view update_input = ":update";
/// Under a schedule that cycles it, in place of the optimizer's own momentum or first beta.
inline constexpr std::string_view momentum_input = ":momentum";
/// The share of the new weights in the averaged ones.
inline constexpr std::string_view average_share_input = ":average_share";

/// Ends the name of the variable that holds another's average.
inline constexpr std::string_view average_suffix = ":average";

/// The key `train.optimizer`, made from the optimizers' definitions.
Field optimizer_field();
/// The key `train.groups`, whose members are the settings of any optimizer.
Field parameter_groups_field();
/// Whether a key of `train.groups` names the parameter: by a path above it, or by a pattern.
bool group_matches(const std::string& group, const std::string& parameter);
/// Likewise, for a setting that lists paths and patterns. None match if it is absent.
bool any_matches(const Json& patterns, const std::string& parameter);

struct Learned {
  Expr parameter;
  Expr gradient;  ///< Empty if the loss does not depend on the parameter.
  Expr rows;      ///< Once a sparse gradient is coalesced, the rows that `gradient` holds.

  const Node& node() const { return parameter.graph->producer(parameter.value); }
  const std::string& name() const { return node().name(); }
};

bool accumulates(const Object& train);
/// Adds the gradients, times `weight`, to sums that last from run to run.
void add_to_accumulated_gradients(const std::vector<Learned>& learned, Expr weight,
                                  const Object& train);
/// Replaces each gradient by the weighted mean of it and those accumulated, and clears the sums.
void take_accumulated_gradients(std::vector<Learned>& learned, Expr weight, const Object& train);

/// Clips the gradients, applies the optimizer and averages the weights, as `train` says.
void add_updates(Graph& graph, std::vector<Learned> learned, const Object& train);

}  // namespace dagweft
