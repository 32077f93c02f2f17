#pragma once

#include <dagweft/backend/onednn/kernels/windows.hpp>
#include <dagweft/backend/onednn/lowering/plan_builder.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft::onednn {

/// The windows as the table that kernels read, for positions of `width` floats.
WindowTable table_of(const Windows& windows, int64_t input_places, int64_t width);

/// Sums a table's windows. The work is split by `leading`, the outermost axis outside
/// the windows, or by output positions if that axis is too short.
Task window_sum_task(const PlanBuilder& plan, WindowTable table, const Dim& leading,
                     const BufferView& source, const BufferView& target,
                     const std::optional<BufferView>& bias = std::nullopt);

}  // namespace dagweft::onednn
