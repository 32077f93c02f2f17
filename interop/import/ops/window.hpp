#pragma once

#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/interop/spatial_ops.hpp>

namespace dagweft::importer {

/// How the window of a convolution or a pooling moves over the spatial axes.
struct Window {
  /// Reads the attributes, and leaves the padding at 0 if it is automatic.
  Window(const Use& use, Sizes kernel_size);

  int64_t axes() const { return std::ssize(kernel); }
  int64_t reach(int64_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
  /// Splits a total between the ends, with the odd one where `auto_pad` wants it.
  Margins shared_out(int64_t total) const;
  /// Settles automatic padding for sliding over `x`.
  void pad_to_same(const ImportedTensor& x);
  /// The shape of `x` after sliding over it. `ceil_mode` keeps a window that only partly fits.
  Lengths slid_over(const ImportedTensor& x, bool ceil_mode = false) const;

  /// Takes from the padding as much as both ends have, and returns it.
  Sizes take_even_padding();
  /// `op` with the number of axes, as in `conv2d`.
  OpId layer_among(const SpatialOps& ops) const { return ops.at(axes() - 1); }

  Sizes kernel, stride, dilation;
  Padding padding;
  std::string auto_pad;
};

/// An attribute's values for each spatial axis.
Sizes per_axis(const Use& use, std::string_view attribute, int64_t count, int64_t least);
/// Writes one number where all are equal, and nothing where they are `usual`.
void set_per_axis(Object& attributes, std::string_view key, const Sizes& values,
                  int64_t usual = -1);

}  // namespace dagweft::importer
