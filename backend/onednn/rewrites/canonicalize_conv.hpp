#pragma once

#include <dagweft/ir/passes/pipeline.hpp>

namespace dagweft::onednn {

/// Rewrites the convolutions that oneDNN runs badly as ones that it runs well.
Pass canonicalize_convolutions();

}  // namespace dagweft::onednn
