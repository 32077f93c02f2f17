#pragma once

#include <dagweft/runtime/heads.hpp>

namespace dagweft {

/// How a value of the graph relates to the numbers in the user's data. At most one member is set.
struct ValueUnits {
  Scaling scaling;   ///< Undoing it gives the user's units.
  std::string name;  ///< What it is in where there is no way back, such as `price after log`.
};

/// Of a regression's target, and so of its prediction.
ValueUnits units_of_target(const Graph& graph, const Head& head, const Fitted& fitted);
/// The same for one step of it, if it has any of the `ragged` dimensions.
ValueUnits units_of_step(const Graph& graph, const Head& head, const Fitted& fitted,
                         const DimensionNames& ragged);

/// Of an output that no loss node compares with a target.
ValueUnits units_of_output(const Network& network, Value output, const Fitted& fitted);

/// Whether the loss is computed from a standardized target.
bool has_standardized_loss(const Network& network, const Fitted& fitted);

/// An input's scaling, in which a channel has as many elements as that graph's sizes give it.
Scaling scaling_of(const Graph& graph, const Node& input, const Fitted& fitted);

}  // namespace dagweft
