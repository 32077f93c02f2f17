#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// The matmuls between Winograd's transforms. They are many and small, so a general matmul would
// spend as long on its calls and its strided rows as on multiplying.

namespace dagweft::onednn {

/// The columns in a panel, which fill a cache line.
inline constexpr int64_t panel_width = 16;

/// One matrix for each point of a transformed tile, stored as [point, panel, row, panel_width].
struct PointMatrices {
  float* data;
  int64_t points;
  int64_t rows;
  int64_t columns;
  int64_t panel_stride;
  int64_t point_stride;

  /// With strides that leave room for the rows that a product computes beyond the last.
  static PointMatrices of_shape(int64_t points, int64_t rows, int64_t columns);

  int64_t floats() const { return points * point_stride; }
  /// The matrices of that number, where several of this shape follow each other from `start`.
  PointMatrices in(float* start, int64_t number = 0) const {
    return {start + number * floats(), points, rows, columns, panel_stride, point_stride};
  }
  PointMatrices rows_from(int64_t first, int64_t count) const {
    return {at(first, 0), points, count, columns, panel_stride, point_stride};
  }
  /// In the first point's matrix.
  float* at(int64_t row, uint64_t column) const {
    return data + column / panel_width * panel_stride + row * panel_width + column % panel_width;
  }
};

/// `c = a * b` at each point.
struct PointProduct {
  PointMatrices a;
  PointMatrices b;
  PointMatrices c;
  bool transposed = false;  ///< It multiplies by the transpose of `a`.
  bool accumulate = false;  ///< It adds to `c`.
  uint64_t skipped = 0;     ///< As bits, the points whose products count as zeros.
};

/// Memory that will be needed after a product. The product prefetches it bit by bit, so that
/// waiting for memory overlaps with arithmetic.
using Upcoming = std::array<std::span<const std::byte>, 8>;

void multiply_points(const PointProduct& product, const Upcoming& upcoming = {});

}  // namespace dagweft::onednn
