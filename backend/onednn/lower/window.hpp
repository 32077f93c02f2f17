#pragma once

#include <dagweft/backend/onednn/kernels/windows.hpp>
#include <dagweft/backend/onednn/lower/builder.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft::onednn {

/// The windows as kernels read them, over places of that width.
WindowTable table_of(const Windows& windows, int64_t input_places, int64_t width);

/// A task over the windows of a table, whose first operands are the source and the target.
struct WindowSharing {
  Split split;
  Operand source;
  int64_t places_per_row;

  /// By `leading`, the outermost axis outside the windows, or if that is too short, by their
  /// places.
  WindowSharing(const PlanBuilder& plan, const WindowTable& table, const Dim& leading,
                const Tensor& from, const Tensor& to);

  Places of(const Slice& slice) const {
    return {source.access == Access::whole ? slice.first * places_per_row : 0,
            slice.rows * places_per_row};
  }
};

}  // namespace dagweft::onednn
