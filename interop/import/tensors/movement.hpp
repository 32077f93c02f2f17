#pragma once

#include <dagweft/interop/import/tensors/tensor.hpp>

// Each of these moves known elements at once, and otherwise adds the plainest steps that will.
// Axes may count from the end.

namespace dagweft::importer {

ImportedTensor reshape(const ImportedTensor& x, const Lengths& shape);
ImportedTensor unsqueeze(const ImportedTensor& x, int64_t axis);
/// With axes of length 1 added at the end, up to that rank.
ImportedTensor with_trailing_axes(const ImportedTensor& x, int64_t rank);
ImportedTensor permute(const ImportedTensor& x, const Sizes& axes);
/// Swaps the last two axes.
ImportedTensor transposed(const ImportedTensor& x);
ImportedTensor concat(const ImportedTensors& parts, int64_t axis);

/// The shape that two broadcast to.
Lengths broadcast(Builder& builder, const Lengths& a, const Lengths& b);
/// Broadcasts both ways, as ONNX's Expand does.
ImportedTensor expand(const ImportedTensor& x, const Lengths& shape);
/// The elements of a known tensor at `first`, and those strides from it.
ImportedTensor strided(const ImportedTensor& x, const Sizes& shape, const Sizes& strides,
                       int64_t first = 0);
/// Row-major, with 0 for an axis of length 1 so that it broadcasts.
Sizes strides_of(const Sizes& shape);

/// A step that puts a known scalar everywhere.
ImportedTensor filled(const Lengths& shape, const ImportedTensor& value);
/// Of type int64.
ImportedTensor arange(Builder& builder, const SymInt& start, const SymInt& end, int64_t step = 1);

/// Stands for the end of any axis.
inline constexpr int64_t far_end = int64_t{1} << 31;
/// As ONNX's Slice.
ImportedTensor slice(const ImportedTensor& x, int64_t axis, SymInt start, SymInt end,
                     int64_t step = 1);
ImportedTensor flip(const ImportedTensor& x, int64_t axis);
/// One index of an axis, without that axis.
ImportedTensor select(const ImportedTensor& x, int64_t axis, int64_t index);
/// As ONNX's Gather, but no index may be negative.
ImportedTensor gather(const ImportedTensor& x, int64_t axis, const ImportedTensor& indices);

/// What is added to the ends of an axis. A negative amount crops.
struct Margins {
  int64_t before = 0;
  int64_t after = 0;
  bool operator==(const Margins& other) const = default;
};
using Padding = std::vector<Margins>;
/// The padding is for the last axes, and `mode` is one of our `pad`.
ImportedTensor pad(const ImportedTensor& x, const Padding& padding, double value,
                   std::string_view mode = "constant");

}  // namespace dagweft::importer
