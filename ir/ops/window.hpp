#pragma once

#include <dagweft/ir/expr.hpp>
#include <dagweft/ir/ops/window_tables.hpp>

// Pooling, interpolation and most kinds of padding differ only in their window rules, so two
// primitives serve them all.

namespace dagweft {

/// Each of the `length` outputs along `axis` is the weighted sum of its window. If `transposed`,
/// this is the gradient of the resampling that the rule describes.
Expr resample(Expr x, int64_t axis, const Object& rule, const Dim& length, bool transposed = false);

/// Each output of [batch, channels, spatial...] is the maximum over the product of its windows,
/// with one rule for each spatial axis. No window may be empty. The first of equal maxima takes the
/// gradient.
Expr window_max(Expr x, const Json::List& rules, const Shape& result);

/// The table of a `resample` or `window_max` node for an axis that goes from the length `from` to
/// `to`. For `window_max_backward`, these are the lengths of the forward node.
Windows windows_of(const Node& node, int64_t axis, int64_t from, int64_t to);

/// About how many taps a backend will list for the node; 0 if it has no windows.
int64_t count_taps(const Graph& graph, const Node& node);

}  // namespace dagweft
