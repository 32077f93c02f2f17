#pragma once

#include <cstdint>
#include <span>

// Kernels that move elements. Those of int32 pass through them as the bits of floats.

namespace dagweft::onednn {

void fill(float* array, int64_t length, float value);

/// Stretches of `length` elements, that are `stride` apart on each side.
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

/// A `gather` along the middle axis of [outer, length, inner], by indices [outer, picks, inner].
struct Picks {
  int64_t outer;
  int64_t length;
  int64_t picks;
  int64_t inner;
  bool shared;  ///< The indices are just [picks].
};

// Both pass over indices that are out of range.
void gather(const Picks& picks, const float* x, const int32_t* indices, float* y);
void scatter_add(const Picks& picks, const float* g, const int32_t* indices, float* x_grad);

/// Some rows of a table, of which one may take nothing.
struct TableRows {
  int64_t first;
  int64_t count;
  int64_t width;
  int64_t frozen;
};

/// Adds each row of `g` whose index is among those rows to its row of `totals`, which holds only
/// them.
void add_indexed_rows(const TableRows& rows, std::span<const int32_t> indices, const float* g,
                      float* totals);

}  // namespace dagweft::onednn
