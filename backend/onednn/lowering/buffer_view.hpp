#pragma once

#include <dagweft/backend/onednn/layout.hpp>
#include <dagweft/backend/onednn/plan.hpp>

namespace dagweft::onednn {

/// A tensor seen as the dense array [outer, length, inner], where `length` is one chosen axis.
struct AxisView {
  int64_t outer;
  int64_t length;
  int64_t inner;
  Dim leading;  ///< The outermost axis within `outer`, by which work can be split; else 1.
};

/// A value in memory. Views share a buffer.
struct BufferView : TensorType {
  BufferId buffer = 0;
  Layout layout;

  int64_t size(int64_t axis) const { return shape[axis < 0 ? axis + rank() : axis].size; }
  /// The length of the innermost axis.
  int64_t row_width() const { return size(layout.back()); }
  Sizes strides() const { return strides_of(shape, layout); }
  bool is_laid_out(const Layout& other) const { return equivalent(shape, layout, other); }
  Shape in_memory() const { return memory_shape(shape, layout); }
  AxisView around(int64_t axis) const;
  /// The layout for a result of the same rank but other lengths. It is this view's layout, with
  /// each axis of length 1 moved to where later ops are likeliest to want it.
  Layout inherited_layout() const;
};

/// The float that has the bits of a value of that type in a vector lane, where a bool is an int32.
float element_bits(double value, DType dtype);

inline TaskOperand reads(const BufferView& tensor) { return {tensor.buffer}; }
inline TaskOperand reads_whole(const BufferView& tensor) { return {tensor.buffer, Access::whole}; }
inline TaskOperand writes(const BufferView& tensor) {
  return {tensor.buffer, Access::sliced, true};
}
/// For a buffer in which a slice's part is not contiguous.
inline TaskOperand writes_own_part(const BufferView& tensor) {
  return {tensor.buffer, Access::whole, true};
}

}  // namespace dagweft::onednn
