#pragma once

#include <dagweft/backend/onednn/kernels/windows.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft::onednn {

/// The windows as kernels read them, over places of that width.
WindowTable table_of(const Windows& windows, int64_t input_places, int64_t width);

}  // namespace dagweft::onednn
