#include <dagweft/backend/onednn/kernels/copies.hpp>

#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/copies.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// Uses `memcpy`, since a floating-point copy may change the bits of an int32 that looks like a
/// NaN.
HWY_INLINE void copy_element(const float* source, float* target) {
  std::memcpy(target, source, sizeof(float));
}

HWY_INLINE void fill_array(float* array, int64_t length, float value) {
  sweep(length, [=](auto at) HWY_ATTR { at.store(splat(value), array); });
}

HWY_INLINE void add_array(const float* values, float* totals, int64_t length) {
  sweep(length, [=](auto at) HWY_ATTR { at.store(at.load(totals) + at.load(values), totals); });
}

/// Copies stretches of one element. The common source strides, -1 and 2, are vectorized.
HWY_INLINE void copy_singly(Stretches stretches, const float* source, float* target) {
  int64_t done = 0;
  if (stretches.target_stride == 1 && stretches.source_stride == -1) {
    for (; done + lanes <= stretches.count; done += lanes) {
      const Vec backwards = hn::LoadU(floats, source - done - (lanes - 1));
      hn::StoreU(hn::Reverse(floats, backwards), floats, target + done);
    }
  }
  if (stretches.target_stride == 1 && stretches.source_stride == 2) {
    for (; done + lanes < stretches.count; done += lanes) {
      const float* pair = source + 2 * done;
      hn::StoreU(hn::ConcatEven(floats, hn::LoadU(floats, pair + lanes), hn::LoadU(floats, pair)),
                 floats, target + done);
    }
  }
  HWY_UNROLL(8)
  for (; done < stretches.count; ++done) {
    copy_element(source + done * stretches.source_stride, target + done * stretches.target_stride);
  }
}

/// Copies stretches of `Piece` to `2 * Piece` elements as two overlapping pieces of fixed size. A
/// call to `memcpy` would cost more than such a copy.
template <int64_t Piece>
HWY_INLINE void copy_both_ends(Stretches stretches, const float* source, float* target) {
  const int64_t end = stretches.length - Piece;
  for (int64_t done = 0; done < stretches.count; ++done) {
    std::memcpy(target, source, Piece * sizeof(float));
    std::memcpy(target + end, source + end, Piece * sizeof(float));
    source += stretches.source_stride;
    target += stretches.target_stride;
  }
}

HWY_INLINE void copy_all(const Stretches& stretches, const float* source, float* target) {
  if (stretches.length == 1) return copy_singly(stretches, source, target);
  if (stretches.length <= 4) return copy_both_ends<2>(stretches, source, target);
  if (stretches.length <= 8) return copy_both_ends<4>(stretches, source, target);
  if (stretches.length <= 16) return copy_both_ends<8>(stretches, source, target);
  if (stretches.length <= 32) return copy_both_ends<16>(stretches, source, target);
  for (int64_t done = 0; done < stretches.count; ++done) {
    std::memcpy(target + done * stretches.target_stride, source + done * stretches.source_stride,
                stretches.length * sizeof(float));
  }
}

void spread_all(const Stretches& stretches, const float* source, float* target) {
  for (int64_t left = stretches.count; left > 0; --left) {
    fill_array(target, stretches.length, *source);
    source += stretches.source_stride;
    target += stretches.target_stride;
  }
}

void copy_axes(const BoxAxis& outer, std::span<const BoxAxis> inner, const float* source,
               float* target, float padding) {
  const auto [length, first, end, source_stride, stride] = outer;
  fill_array(target, first * stride, padding);
  if (!inner.empty()) {
    for (int64_t place = first; place < end; ++place, source += source_stride) {
      copy_axes(inner[0], inner.subspan(1), source, target + place * stride, padding);
    }
  } else if (source_stride == stride && end > first) {
    copy_all({1, (end - first) * stride}, source, target + first * stride);
  } else {
    copy_all({end - first, stride, source_stride, stride}, source, target + first * stride);
  }
  fill_array(target + end * stride, (length - end) * stride, padding);
}

bool are_below(std::span<const int32_t> indices, int32_t end) {
  const hn::RebindToUnsigned<decltype(ints)> naturals;
  auto largest = hn::Zero(naturals);
  sweep(std::ssize(indices), [&](auto at) HWY_ATTR {
    const IntVec some = hn::LoadN(ints, indices.data() + at.index, at.count);
    largest = hn::Max(largest, hn::BitCast(naturals, some));
  });
  return hn::ReduceMax(naturals, largest) < static_cast<uint32_t>(end);
}

/// Calls `one(target offset, source offset)` for each gathered element, or `many` for `inner`
/// contiguous elements at once.
template <class One, class Many>
HWY_INLINE void for_each_pick(Picks picks, const int32_t* indices, One one, Many many) {
  const auto for_each_index = [&](auto visit) HWY_ATTR {
    for (int64_t row = 0; row < picks.outer; ++row) {
      const int32_t* own = picks.by_row ? indices + row * picks.picks : indices;
      HWY_UNROLL(4)
      for (int64_t pick = 0; pick < picks.picks; ++pick)
        visit(row * picks.picks + pick, row * picks.length + own[pick]);
    }
  };
  const int64_t inner = picks.inner;
  if (inner == 1) return for_each_index(one);
  if (!picks.by_element) {
    return for_each_index([=](int64_t place, int64_t source)
                              HWY_ATTR { many(place * inner, source * inner); });
  }
  for (int64_t row = 0, place = 0; row < picks.outer; ++row) {
    for (int64_t pick = 0; pick < picks.picks; ++pick) {
      for (int64_t column = 0; column < inner; ++column, ++place)
        one(place, (row * picks.length + indices[place]) * inner + column);
    }
  }
}

void gather_picks(Picks picks, const float* x, const int32_t* indices, float* y) {
  for_each_pick(
      picks, indices,
      [=](int64_t place, int64_t source) HWY_ATTR { copy_element(x + source, y + place); },
      [=](int64_t place, int64_t source)
          HWY_ATTR { copy_all({1, picks.inner}, x + source, y + place); });
}

void scatter_picks(Picks picks, const float* g, const int32_t* indices, float* x_grad) {
  for_each_pick(
      picks, indices, [=](int64_t place, int64_t source) HWY_ATTR { x_grad[source] += g[place]; },
      [=](int64_t place, int64_t source)
          HWY_ATTR { add_array(g + place, x_grad + source, picks.inner); });
}

// Each slice of a large table scans all indices and finds few in its own rows, so the range test is
// vectorized.
void add_own_rows(TableRows rows, std::span<const int32_t> indices, const float* g, float* totals) {
  const IntVec first = hn::Set(ints, static_cast<int32_t>(rows.first));
  const IntVec end = hn::Set(ints, static_cast<int32_t>(rows.first + rows.count));
  sweep(std::ssize(indices), [&](auto at) HWY_ATTR {
    const IntVec some = hn::LoadNOr(end, ints, indices.data() + at.index, at.count);
    for (uint64_t own = hn::BitsFromMask(ints, hn::And(some >= first, some < end)); own != 0;
         own &= own - 1) {
      const int64_t place = at.index + std::countr_zero(own);
      if (indices[place] == rows.frozen) continue;
      add_array(g + place * rows.width, totals + (indices[place] - rows.first) * rows.width,
                rows.width);
    }
  });
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(fill_array);
HWY_EXPORT(copy_all);
HWY_EXPORT(spread_all);
HWY_EXPORT(copy_axes);
HWY_EXPORT(are_below);
HWY_EXPORT(gather_picks);
HWY_EXPORT(scatter_picks);
HWY_EXPORT(add_own_rows);

void fill(float* array, int64_t length, float value) {
  HWY_DYNAMIC_DISPATCH(fill_array)(array, length, value);
}

void copy_stretches(const Stretches& stretches, const float* source, float* target) {
  HWY_DYNAMIC_DISPATCH(copy_all)(stretches, source, target);
}

void spread_stretches(const Stretches& stretches, const float* source, float* target) {
  HWY_DYNAMIC_DISPATCH(spread_all)(stretches, source, target);
}

void copy_box(const BoxAxis& outer, std::span<const BoxAxis> inner, const float* source,
              float* target, float padding) {
  HWY_DYNAMIC_DISPATCH(copy_axes)(outer, inner, source, target, padding);
}

bool all_below(std::span<const int32_t> indices, int64_t end) {
  return HWY_DYNAMIC_DISPATCH(are_below)(indices, static_cast<int32_t>(end));
}

void gather(const Picks& picks, const float* x, const int32_t* indices, float* y) {
  HWY_DYNAMIC_DISPATCH(gather_picks)(picks, x, indices, y);
}

void scatter_add(const Picks& picks, const float* g, const int32_t* indices, float* x_grad) {
  HWY_DYNAMIC_DISPATCH(scatter_picks)(picks, g, indices, x_grad);
}

void add_indexed_rows(const TableRows& rows, std::span<const int32_t> indices, const float* g,
                      float* totals) {
  HWY_DYNAMIC_DISPATCH(add_own_rows)(rows, indices, g, totals);
}

}  // namespace dagweft::onednn
#endif
