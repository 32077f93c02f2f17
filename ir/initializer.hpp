#pragma once

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/graph.hpp>
#include <dagweft/support/field.hpp>

namespace dagweft {

/// One initializer, as a model file writes it: `{"type": "normal", "std": 0.02}`.
Field initializer_field();

/// A key that a layer may add to its initializer: the row of a table that starts as zeros.
inline constexpr std::string_view zero_row_key = "zero_row";

/// Throws an Error, at the place where `init` was written, if it cannot fill that shape.
void require_initializable(const Json& init, const Shape& shape);

/// The first values of a `variable` node. They depend only on the seed and on the variable's name,
/// so adding a layer leaves the others as they were. Throws an Error if it has no initializer.
Array initial_values(const Node& variable, uint64_t seed);

}  // namespace dagweft
