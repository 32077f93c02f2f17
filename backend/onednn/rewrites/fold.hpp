#pragma once

#include <dagweft/ir/passes/pipeline.hpp>

namespace dagweft::onednn {

/// Folds constant per-channel scales and shifts into the constant weights of the convolution or
/// linear layer before them. This removes batch norm in inference and in a frozen trunk.
Pass fold_into_weights();

}  // namespace dagweft::onednn
