#pragma once

#include <dagweft/ir/model/document.hpp>

// In runs of version 1, `one_cycle` left the momentum alone. They go on as they began.

namespace dagweft {

/// Gives a `one_cycle` schedule `"cycle_momentum": false`, unless it has that key.
void keep_momentum_constant(Document& model);

/// Whether the model's schedule says `"cycle_momentum": false`.
bool keeps_momentum_constant(const Document& model);

}  // namespace dagweft
