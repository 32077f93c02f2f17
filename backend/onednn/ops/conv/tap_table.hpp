#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/kernels/indirect_conv.hpp>

namespace dagweft::onednn {

/// The tiles of one image, for indirect convolution.
///
/// Under a stride, only some taps reach a place of the input, and which depends on its phase: its
/// position modulo the stride. A tile holds places of one phase, so it multiplies no inserted
/// zeros.
class TapTable {
 public:
  /// The target is the output if `forward`, and else the input. A short tile is filled up by
  /// repeating its last place, if `size` is `tile_places`.
  TapTable(const Geometry& geometry, bool forward, int64_t size);
  TapTable(const TapTable&) = delete;
  TapTable& operator=(const TapTable&) = delete;

  std::span<const TapTile> tiles() const { return tiles_; }

 private:
  std::vector<int32_t> entries_;
  std::vector<TapTile> tiles_;
};

}  // namespace dagweft::onednn
