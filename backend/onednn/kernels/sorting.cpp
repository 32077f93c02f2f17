#include <dagweft/backend/onednn/kernels/sorting.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/sorting.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// Elements that may be among the first, in the order of their places. Both arrays have room for a
/// vector past their end.
struct Candidates {
  int32_t* keys;
  int32_t* places;
  int64_t size;
};

/// Integers in the order of those floats, with one for both zeros and one for every NaN.
HWY_INLINE IntVec keys_of_floats(IntVec bits) {
  const IntVec magnitude = hn::And(bits, hn::Set(ints, INT32_MAX));
  return hn::IfThenElse(magnitude > hn::BitCast(ints, splat(infinity)), hn::Set(ints, INT32_MAX),
                        hn::IfNegativeThenElse(bits, hn::Neg(magnitude), magnitude));
}

HWY_INLINE void list_all(const Ordering& ordering, const int32_t* x, const Candidates& all) {
  const IntVec inversion = hn::Set(ints, ordering.descending ? -1 : 0);
  const bool is_float = ordering.dtype == DType::float32;
  sweep(all.size, [=](auto at) HWY_ATTR {
    const IntVec bits = hn::LoadN(ints, x + at.index, at.count);
    hn::StoreU(hn::Xor(is_float ? keys_of_floats(bits) : bits, inversion), ints,
               all.keys + at.index);
    hn::StoreU(hn::Iota(ints, at.index), ints, all.places + at.index);
  });
}

/// Cut into `count` runs, a row has at least `count` keys up to the largest of the runs' minima,
/// and usually not many more. This drops the rest.
HWY_INLINE void keep_smallest(int64_t count, Candidates& all) {
  const int64_t run = all.size / count;
  const IntVec highest = hn::Set(ints, INT32_MAX);
  int32_t bound = INT32_MIN;
  for (const int32_t* keys = all.keys; keys < all.keys + count * run; keys += run) {
    IntVec least = highest;
    sweep(run, [&](auto at) HWY_ATTR {
      least = hn::Min(least, hn::LoadNOr(highest, ints, keys + at.index, at.count));
    });
    bound = std::max(bound, hn::ReduceMin(ints, least));
  }
  int64_t kept = 0;
  sweep(all.size, [&](auto at) HWY_ATTR {
    const IntVec keys = hn::LoadU(ints, all.keys + at.index);
    const auto stays = hn::And(keys <= hn::Set(ints, bound), hn::FirstN(ints, at.count));
    hn::CompressStore(hn::Iota(ints, at.index), stays, ints, all.places + kept);
    kept += static_cast<int64_t>(hn::CompressStore(keys, stays, ints, all.keys + kept));
  });
  all.size = kept;
}

/// Counts for each key how many come before it. That is quadratic, but has no branch to mispredict.
HWY_INLINE void sort_by_counting(const Candidates& all, int32_t* sorted) {
  const IntVec one = hn::Set(ints, 1);
  sweep(all.size, [&](auto at) HWY_ATTR {
    const IntVec own = hn::LoadU(ints, all.keys + at.index);
    const int64_t end = at.index + static_cast<int64_t>(at.count);
    IntVec rank = hn::Set(ints, static_cast<int32_t>(at.index));
    HWY_UNROLL(4)
    for (int64_t other = 0; other < at.index; ++other)
      rank = hn::MaskedSubOr(rank, own < hn::Set(ints, all.keys[other]), rank, one);
    for (int64_t other = at.index; other < end; ++other) {
      const IntVec key = hn::Set(ints, all.keys[other]);
      const auto is_later = hn::Iota(ints, at.index) > hn::Set(ints, static_cast<int32_t>(other));
      rank = hn::MaskedAddOr(rank, hn::Or(key < own, hn::And(key == own, is_later)), rank, one);
    }
    HWY_UNROLL(4)
    for (int64_t other = end; other < all.size; ++other)
      rank = hn::MaskedAddOr(rank, hn::Set(ints, all.keys[other]) < own, rank, one);
    std::array<int32_t, lanes> ranks;
    hn::StoreU(rank, ints, ranks.data());
    for (size_t lane = 0; lane < at.count; ++lane)
      sorted[ranks[lane]] = all.places[at.index + lane];
  });
}

/// A radix sort, from the lowest byte. `spare` has room for as many as `all`.
void sort_by_bytes(Candidates all, Candidates spare) {
  const auto byte_of = [](int32_t key, int byte) {
    return (static_cast<uint32_t>(key) ^ 0x80000000U) >> (8 * byte) & 0xFFU;
  };
  std::array<std::array<int32_t, 256>, 4> starts{};
  for (const int32_t key : std::span(all.keys, all.size)) {
    HWY_UNROLL(4)
    for (int byte = 0; byte < 4; ++byte) ++starts[byte][byte_of(key, byte)];
  }
  for (int byte = 0; byte < 4; ++byte) {
    std::exclusive_scan(starts[byte].begin(), starts[byte].end(), starts[byte].begin(), 0);
    for (int64_t from = 0; from < all.size; ++from) {
      const int32_t key = all.keys[from];
      const int32_t to = starts[byte][byte_of(key, byte)]++;
      spare.keys[to] = key;
      spare.places[to] = all.places[from];
    }
    std::swap(all.keys, spare.keys);
    std::swap(all.places, spare.places);
  }
}

void order_rows(const Ordering& ordering, int64_t rows, const int32_t* x, int32_t* places,
                int32_t* scratch) {
  const int64_t room = ordering.length + lanes;
  const Candidates spare{scratch + 2 * room, scratch + 3 * room, ordering.length};
  for (int64_t row = 0; row < rows; ++row) {
    Candidates all{scratch, scratch + room, ordering.length};
    list_all(ordering, x + row * ordering.length, all);
    if (all.size >= 8 * ordering.count) keep_smallest(ordering.count, all);
    const bool are_few = all.size <= 16 * lanes;
    are_few ? sort_by_counting(all, spare.places) : sort_by_bytes(all, spare);
    std::copy_n(are_few ? spare.places : all.places, ordering.count, places + row * ordering.count);
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(order_rows);

int64_t Ordering::scratch_bytes() const {
  constexpr int64_t widest_vector_bytes = 64;
  return 4 * (length * size_of(DType::int32) + widest_vector_bytes);
}

void argsort_rows(const Ordering& ordering, int64_t rows, const int32_t* x, int32_t* places,
                  void* scratch) {
  HWY_DYNAMIC_DISPATCH(order_rows)(ordering, rows, x, places, static_cast<int32_t*>(scratch));
}

}  // namespace dagweft::onednn
#endif
