#include <dagweft/backend/onednn/kernels/panels.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/panels.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

// Transposing goes by blocks of four words, which loads and stores can place in any part of a
// vector. That suits runs of any length, however narrow a head is.
constexpr int64_t block = 4;
using Quartet = std::array<Vec, block>;

/// Transposes the 4x4 matrix that the four vectors hold in each of their blocks.
HWY_INLINE Quartet transpose_blocks(const Quartet& rows) {
  const hn::Repartition<double, hn::DFromV<Vec>> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(floats, rows[0], rows[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(floats, rows[2], rows[3]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(floats, rows[0], rows[1]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(floats, rows[2], rows[3]));
  return {hn::BitCast(floats, hn::InterleaveLower(pairs, low01, low23)),
          hn::BitCast(floats, hn::InterleaveUpper(pairs, low01, low23)),
          hn::BitCast(floats, hn::InterleaveLower(pairs, high01, high23)),
          hn::BitCast(floats, hn::InterleaveUpper(pairs, high01, high23))};
}

/// Each block of the vector comes from the next fourth of the `offsets`.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const float* array, const int64_t* offsets) {
  if constexpr (hn::MaxLanes(Tag()) == block) {
    return hn::LoadU(tag, array + *offsets);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, array, offsets + hn::MaxLanes(half)),
                       load_blocks(half, array, offsets));
  }
}

template <class Tag>
HWY_INLINE void store_blocks(hn::Vec<Tag> vector, Tag tag, float* array, const int64_t* offsets) {
  if constexpr (hn::MaxLanes(Tag()) == block) {
    hn::StoreU(vector, tag, array + *offsets);
  } else {
    const hn::Half<Tag> half;
    store_blocks(hn::LowerHalf(half, vector), half, array, offsets);
    store_blocks(hn::UpperHalf(half, vector), half, array, offsets + hn::MaxLanes(half));
  }
}

/// Calls `whole` for blocks that cover each run, of which the last may overlap the one before. Runs
/// that are shorter than a block go to `single`, word by word. Both take the places in the array
/// and in the vectors.
template <class Block, class Word>
HWY_INLINE void for_blocks(LaneRuns runs, const LaneOffsets& offsets, Block whole, Word single) {
  for (int64_t run = 0; run < runs.count; ++run) {
    for (int64_t next = 0; next < runs.length; next += runs.length < block ? 1 : block) {
      const int64_t word = runs.length < block ? next : HWY_MIN(next, runs.length - block);
      const int64_t in_array = run * runs.run_stride + word;
      const int64_t in_vectors = (run * runs.length + word) * runs.vector_stride;
      if (runs.length >= block) {
        whole(in_array, in_vectors);
        continue;
      }
      for (int64_t lane = 0; lane < lanes; ++lane)
        single(in_array + offsets[lane], in_vectors + lane);
    }
  }
}

HWY_FLATTEN void gather_runs(LaneRuns runs, const LaneOffsets& offsets, const float* array,
                             float* vectors) {
  const auto whole = [&](int64_t from, int64_t to) HWY_ATTR {
    const auto row = [&](int lane)
                         HWY_ATTR { return load_blocks(floats, array + from, &offsets[lane]); };
    const Quartet columns = transpose_blocks({row(0), row(1), row(2), row(3)});
    HWY_UNROLL(4)
    for (int word = 0; word < block; ++word)
      hn::StoreU(columns[word], floats, vectors + to + word * runs.vector_stride);
  };
  for_blocks(runs, offsets, whole, [&](int64_t from, int64_t to) { vectors[to] = array[from]; });
}

HWY_FLATTEN void scatter_runs(LaneRuns runs, const LaneOffsets& offsets, const float* vectors,
                              float* array) {
  const auto whole = [&](int64_t to, int64_t from) HWY_ATTR {
    const auto column = [&](int word) HWY_ATTR {
      return hn::LoadU(floats, vectors + from + word * runs.vector_stride);
    };
    const Quartet rows = transpose_blocks({column(0), column(1), column(2), column(3)});
    HWY_UNROLL(4)
    for (int lane = 0; lane < block; ++lane)
      store_blocks(rows[lane], floats, array + to, &offsets[lane]);
  };
  for_blocks(runs, offsets, whole, [&](int64_t to, int64_t from) { array[to] = vectors[from]; });
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(gather_runs);
HWY_EXPORT(scatter_runs);

void gather_lanes(const LaneRuns& runs, const LaneOffsets& offsets, const float* array,
                  float* vectors) {
  HWY_DYNAMIC_DISPATCH(gather_runs)(runs, offsets, array, vectors);
}

void scatter_lanes(const LaneRuns& runs, const LaneOffsets& offsets, const float* vectors,
                   float* array) {
  HWY_DYNAMIC_DISPATCH(scatter_runs)(runs, offsets, vectors, array);
}

}  // namespace dagweft::onednn
#endif
