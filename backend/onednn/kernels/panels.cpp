#include <dagweft/backend/onednn/kernels/panels.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/panels.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

constexpr hn::Repartition<hwy::bfloat16_t, hn::DFromV<Vec>> halves;

/// The numbers of `first` and then those of `second`, rounded to bf16.
HWY_INLINE Vec round_both(Vec first, Vec second) {
#if HWY_TARGET == HWY_AVX3
  // As in the product, Highway has the instruction only in a further target.
  Vec both;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(first.raw), "v"(second.raw));
  return both;
#else
  return hn::BitCast(floats, hn::OrderedDemote2To(halves, first, second));
#endif
}

void copy_panel(Stretches rows, const float* source, float* target) {
  for (int64_t row = 0; row < rows.count; ++row) {
    sweep(rows.length, [&](auto at) HWY_ATTR { Whole{at.index}.store(at.load(source), target); });
    source += rows.source_stride;
    target += rows.target_stride;
  }
}

void pair_along(Stretches rows, const float* source, float* target) {
  const int64_t body = rows.length / (2 * lanes) * lanes;
  const int64_t rest = rows.length - 2 * body;
  for (int64_t row = 0; row < rows.count; ++row) {
    for (Whole at{0}; at.index < body; at.index += lanes)
      at.store(round_both(at.load(source + at.index), at.load(source + at.index + lanes)), target);
    if (rest > 0) {
      const Vec first = hn::LoadN(floats, source + 2 * body, rest);
      const Vec second =
          rest > lanes ? hn::LoadN(floats, source + 2 * body + lanes, rest - lanes) : splat(0);
      Whole{body}.store(round_both(first, second), target);
    }
    source += rows.source_stride;
    target += rows.target_stride;
  }
}

void pair_across(Stretches rows, const float* source, float* target) {
  const hn::RebindToUnsigned<decltype(halves)> shorts;
  const auto places = hn::Iota(shorts, 0);
  const auto alternating = hn::IndicesFromVec(
      shorts, hn::ShiftRight<1>(places) + (places & hn::Set(shorts, 1)) * hn::Set(shorts, lanes));
  for (int64_t row = 0; row < rows.count; row += 2) {
    sweep(rows.length, [&](auto at) HWY_ATTR {
      const Vec next = row + 1 < rows.count ? at.load(source + rows.source_stride) : splat(0);
      const auto both = hn::BitCast(shorts, round_both(at.load(source), next));
      Whole{at.index}.store(hn::BitCast(floats, hn::TableLookupLanes(both, alternating)), target);
    });
    source += 2 * rows.source_stride;
    target += rows.target_stride;
  }
}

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

HWY_EXPORT(copy_panel);
HWY_EXPORT(pair_along);
HWY_EXPORT(pair_across);
HWY_EXPORT(gather_runs);
HWY_EXPORT(scatter_runs);

void pack_along(Factor factor, const Stretches& rows, const float* source, float* target) {
  if (factor == Factor::bf16_pair) return HWY_DYNAMIC_DISPATCH(pair_along)(rows, source, target);
  HWY_DYNAMIC_DISPATCH(copy_panel)(rows, source, target);
}

void pack_across(Factor factor, const Stretches& rows, const float* source, float* target) {
  if (factor == Factor::bf16_pair) return HWY_DYNAMIC_DISPATCH(pair_across)(rows, source, target);
  HWY_DYNAMIC_DISPATCH(copy_panel)(rows, source, target);
}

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
