#pragma once

#include <dagweft/ir/op.hpp>

// Parts that shape rules share. Each throws OpError where it refuses.

namespace dagweft {

/// An axis counted from the front, given one that may count from the end.
int64_t resolve_axis(int64_t axis, const Shape& shape, std::string_view attribute = "dim");
/// Sorted, and without repeats. A null list means every axis.
Sizes resolve_axes(const Json& axes, const Shape& shape, std::string_view attribute = "dim");
/// Likewise, the axes of its input that a `sum` or an `amax` reduces.
Sizes reduced_axes(const Node& reduction, const Shape& input);

Shape broadcast(const Shape& a, const Shape& b, Constraints& constraints);
Shape broadcast_inputs(const Call& call);
DType promoted_dtype(const Call& call);

void require_dtype(const TensorType& type, DType dtype, std::string_view role = "its input");
void require_rank_at_least(const Shape& shape, int64_t rank);

// Whole shape rules.
Types same_as_input(const Call& call);
Types float_like_input(const Call& call);
Types broadcast_to_float(const Call& call);
/// The attribute `shape`, with the attribute `dtype` or else the first input's.
Types stated_shape(const Call& call);
Field shape_attribute();

/// A public elementwise op whose result is float32 whatever its input.
OpDef float_function(std::string_view name, std::string_view doc,
                     Exprs (*gradient)(const Backward&));

}  // namespace dagweft
