#pragma once

#include <dagweft/ir/passes/pipeline.hpp>

namespace dagweft::onednn {

/// The kernels that slice, join, pad and gather move 32-bit elements. This casts their bool inputs
/// to int32 and their results back, and the casts fuse into the neighbouring loops.
Pass widen_moved_bools();

}  // namespace dagweft::onednn
