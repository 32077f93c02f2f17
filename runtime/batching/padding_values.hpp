#pragma once

#include <optional>
#include <span>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// A number that some elements are all known to hold.
using KnownNumber = std::optional<double>;

/// Whether softmax and max pass over it. Models hide a score by adding -1e4 as well as -inf.
bool is_hidden_score(KnownNumber number);

/// What an elementwise node makes of those operands, where an unknown one is any finite number.
KnownNumber elementwise_result(const Graph& graph, const Node& node,
                               std::span<const KnownNumber> operands);

}  // namespace dagweft
