#pragma once

#include <dagweft/ir/passes/pipeline.hpp>

namespace dagweft::onednn {

/// Moves fixed per-channel shifts and scales into the fixed convolution or linear layer before
/// them. That is batch norm, in inference and in a frozen trunk.
Pass fold_into_weights();

}  // namespace dagweft::onednn
