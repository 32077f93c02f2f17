#pragma once

#include <dagweft/backend/onednn/kernels/windows.hpp>
#include <dagweft/backend/onednn/lowering/plan_builder.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft::onednn {

/// The windows as kernels read them, over places of that width.
WindowTable table_of(const Windows& windows, int64_t input_places, int64_t width);

using WindowKernel = void (*)(const WindowTable& table, Places places, const float* x, float* y,
                              const float* bias);

/// Runs a kernel over a table's windows. It is split by `leading`, the outermost axis outside the
/// windows, or if that is too short, by their places.
Task window_task(const PlanBuilder& plan, WindowKernel kernel, WindowTable table,
                 const Dim& leading, const BufferView& source, const BufferView& target,
                 const std::optional<BufferView>& bias = std::nullopt);

}  // namespace dagweft::onednn
