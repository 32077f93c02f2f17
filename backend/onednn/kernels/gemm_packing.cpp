#include <dagweft/backend/onednn/kernels/gemm_packing.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/gemm_packing.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/transpose-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// Zeros follow the first `count` elements, of which there may be none or more than a vector.
template <class Tag, class Element>
HWY_INLINE auto load_some(Tag tag, const Element* source, int64_t count) {
  if (count >= static_cast<int64_t>(hn::MaxLanes(tag))) return hn::LoadU(tag, source);
  return hn::LoadN(tag, source, static_cast<size_t>(HWY_MAX(count, 0)));
}

// Each kind of source gives a vector of words in two ways. `along` reads one run of the summed
// axis, which has `count` more elements. `across` reads `count` columns of one step, and those of
// the next step at `next`, which is null after the last.

struct Floats {
  using Element = float;
  static constexpr int64_t per_word = 1;

  static HWY_INLINE Vec along(const float* run, int64_t count) {
    return load_some(floats, run, count);
  }
  static HWY_INLINE Vec across(const float* step, const float* /*next*/, int64_t count) {
    return load_some(floats, step, count);
  }
};

// bf16 is only used where the processor has AVX-512 with its instructions for bf16.
#if HWY_TARGET == HWY_AVX3

using Half = uint16_t;
constexpr hn::Repartition<Half, hn::DFromV<Vec>> halves;
constexpr hn::Half<decltype(halves)> half_of_halves;

/// The elements of `low` and then those of `high`, as bf16. Highway would need one more target for
/// this instruction.
HWY_INLINE Vec round_both(Vec low, Vec high) {
  Vec rounded;
  asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(rounded.raw) : "v"(high.raw), "v"(low.raw));
  return rounded;
}

struct RoundedFloats {
  using Element = float;
  static constexpr int64_t per_word = 2;

  static HWY_INLINE Vec along(const float* run, int64_t count) {
    return round_both(load_some(floats, run, count), load_some(floats, run + lanes, count - lanes));
  }
  static HWY_INLINE Vec across(const float* step, const float* next, int64_t count) {
    const Vec low = load_some(floats, step, count);
    const Vec high = next ? load_some(floats, next, count) : splat(0);
    return round_both(hn::InterleaveWholeLower(floats, low, high),
                      hn::InterleaveWholeUpper(floats, low, high));
  }
};

struct Halves {
  using Element = Half;
  static constexpr int64_t per_word = 2;

  static HWY_INLINE Vec along(const Half* run, int64_t count) {
    return hn::BitCast(floats, load_some(halves, run, count));
  }
  static HWY_INLINE Vec across(const Half* step, const Half* next, int64_t count) {
    IntVec words = hn::PromoteTo(ints, load_some(half_of_halves, step, count));
    if (next)
      words |= hn::ShiftLeft<16>(hn::PromoteTo(ints, load_some(half_of_halves, next, count)));
    return hn::BitCast(floats, words);
  }
};

#endif

template <class Source>
HWY_INLINE void pack_square(const Packing& p, const typename Source::Element* source, int64_t depth,
                            int64_t width, float* target) {
  Vec square[lanes];
  HWY_UNROLL(16)
  for (int64_t column = 0; column < lanes; ++column, source += p.source_stride)
    square[column] = column < width ? Source::along(source, depth) : splat(0);
  transpose(square);
  HWY_UNROLL(16)
  for (int64_t word = 0; word < lanes; ++word, target += p.target_stride) {
    if (word * Source::per_word < depth) hn::StoreU(square[word], floats, target);
  }
}

template <class Source>
void pack_transposed(const Packing p, const typename Source::Element* source, float* target) {
  constexpr int64_t square_depth = lanes * Source::per_word;
  for (int64_t column = 0; column < p.width; column += lanes) {
    for (int64_t step = 0; step < p.depth; step += square_depth) {
      const auto* from = source + column * p.source_stride + step;
      float* to = target + step / Source::per_word * p.target_stride + column;
      if (step + square_depth <= p.depth && column + lanes <= p.width) {
        pack_square<Source>(p, from, square_depth, lanes, to);
      } else {
        pack_square<Source>(p, from, p.depth - step, p.width - column, to);
      }
    }
  }
}

template <class Source>
void pack_steps(const Packing p, const typename Source::Element* source, float* target) {
  for (int64_t step = 0; step < p.depth; step += Source::per_word, target += p.target_stride) {
    for (int64_t column = 0; column < p.width; column += lanes) {
      const auto* from = source + step * p.source_stride + column;
      const auto* next = step + 1 < p.depth ? from + p.source_stride : nullptr;
      hn::StoreU(Source::across(from, next, p.width - column), floats, target + column);
    }
  }
}

template <class Source>
void pack_from(const Packing& packing, const void* address, float* target) {
  const auto* source = static_cast<const typename Source::Element*>(address);
  if (packing.transposes) return pack_transposed<Source>(packing, source, target);
  pack_steps<Source>(packing, source, target);
}

void pack_block(const Packing& packing, const void* source, float* target) {
  if (packing.target == Precision::f32) return pack_from<Floats>(packing, source, target);
#if HWY_TARGET == HWY_AVX3
  if (packing.source == Precision::f32) return pack_from<RoundedFloats>(packing, source, target);
  pack_from<Halves>(packing, source, target);
#endif
}

template <class Source>
void pack_runs(Stretches rows, const float* source, float* target) {
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t word = 0, step = 0; step < rows.length;
         word += lanes, step = word * Source::per_word)
      hn::StoreU(Source::along(source + step, rows.length - step), floats, target + word);
    source += rows.source_stride;
    target += rows.target_stride;
  }
}

void pack_rows(Factor factor, const Stretches& rows, const float* source, float* target) {
  if (factor == Factor::f32) return pack_runs<Floats>(rows, source, target);
#if HWY_TARGET == HWY_AVX3
  pack_runs<RoundedFloats>(rows, source, target);
#endif
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(pack_block);
HWY_EXPORT(pack_rows);

void pack(const Packing& packing, const void* source, void* target) {
  HWY_DYNAMIC_DISPATCH(pack_block)(packing, source, static_cast<float*>(target));
}

void pack_along(Factor factor, const Stretches& rows, const float* source, float* target) {
  HWY_DYNAMIC_DISPATCH(pack_rows)(factor, rows, source, target);
}

void pack_across(Factor factor, const Stretches& rows, const float* source, float* target) {
  if (factor == Factor::f32) return pack_along(factor, rows, source, target);
  pack({rows.count, rows.length, false, rows.source_stride, rows.target_stride, Precision::f32,
        Precision::bf16},
       source, target);
}

}  // namespace dagweft::onednn
#endif
