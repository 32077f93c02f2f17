#pragma once

#include <dagweft/ir/passes/pipeline.hpp>

namespace dagweft::onednn {

/// Moves to the front each sum over the batch that depends only on inputs, such as the count of
/// labels that a mean loss divides by. Left in its place, it would need a barrier between forward
/// and backward.
Pass hoist_input_summaries();

}  // namespace dagweft::onednn
