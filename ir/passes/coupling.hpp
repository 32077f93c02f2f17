#pragma once

#include <optional>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// How a node's results depend on the samples of a batch.
enum class Coupling {
  none,  ///< Each sample's results follow from that sample alone.
  // Under these three, each result without a batch axis is that reduction over all samples. Any
  // other result is as under `none`.
  sum,
  max,
  moments,
  other,  ///< Samples meet in some other way, or cannot be told apart.
};

/// `other` for any op that is not known to be safe.
Coupling coupling_of(const Graph& graph, const Node& node, int64_t batch_rows);

/// The first axis whose length depends on `batch`.
std::optional<int64_t> batch_axis(const Shape& shape);

}  // namespace dagweft
