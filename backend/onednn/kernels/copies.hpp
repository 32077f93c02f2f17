#pragma once

#include <cstdint>
#include <span>

// Kernels that move 32-bit elements. An int32 passes through them as the bits of a float.

namespace dagweft::onednn {

void fill(float* array, int64_t length, float value);

/// `count` runs of `length` contiguous elements. Their starts are a stride apart, in the source and
/// in the target.
struct Stretches {
  int64_t count;
  int64_t length;
  int64_t source_stride;
  int64_t target_stride;
};

void copy_stretches(const Stretches& stretches, const float* source, float* target);
/// Fills each stretch of the target with the first element of the source's.
void spread_stretches(const Stretches& stretches, const float* source, float* target);

/// An axis of a dense target, whose places from `first` up to `end` come from a source.
struct BoxAxis {
  int64_t length;
  int64_t first;
  int64_t end;
  int64_t source_stride;  ///< Negative where it is read backwards.
  int64_t target_stride;
};

/// Fills all other places with `padding`. `source` is the first element that is copied, and what
/// lies within the last axis is contiguous on both sides.
void copy_box(const BoxAxis& outer, std::span<const BoxAxis> inner, const float* source,
              float* target, float padding);

/// A `gather` along the middle axis of [outer, length, inner], which gives [outer, picks, inner].
struct Picks {
  int64_t outer;
  int64_t length;
  int64_t picks;
  int64_t inner;
  bool by_row;      ///< The indices have the axis `outer`.
  bool by_element;  ///< They have all three axes.

  int64_t indices_per_pick() const { return by_element ? inner : 1; }
  int64_t indices() const { return (by_row ? outer : 1) * picks * indices_per_pick(); }
};

/// Whether each is from 0 up to `end`.
bool all_below(std::span<const int32_t> indices, int64_t end);

// Both need indices that are in range.
void gather(const Picks& picks, const float* x, const int32_t* indices, float* y);
void scatter_add(const Picks& picks, const float* g, const int32_t* indices, float* x_grad);

/// A range of an embedding table's rows. The row `frozen`, which is `padding_idx`, gets no
/// gradient.
struct TableRows {
  int64_t first;
  int64_t count;
  int64_t width;
  int64_t frozen;
};

/// Adds each row of `g` whose index is in the range to that row of `totals`, which holds only the
/// range.
void add_indexed_rows(const TableRows& rows, std::span<const int32_t> indices, const float* g,
                      float* totals);

}  // namespace dagweft::onednn
