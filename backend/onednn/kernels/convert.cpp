#include <dagweft/backend/onednn/kernels/convert.hpp>

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/convert.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

void demote(const float* values, int64_t count, hwy::bfloat16_t* result) {
  const hn::Rebind<hwy::bfloat16_t, hn::DFromV<Vec>> halves;
  sweep(count, [&](auto at) HWY_ATTR {
    hn::StoreN(hn::DemoteTo(halves, at.load(values)), halves, result + at.index, at.count);
  });
}

/// `T` is the unsigned integer of an element's size. A bfloat16 is the upper half of a float.
template <class T>
void promote(Stretches stretches, int64_t stride, const T* elements, float* tile) {
  constexpr int shift = sizeof(T) == 2 ? 16 : 0;
  const hn::Rebind<T, hn::DFromV<Vec>> narrow;
  const auto [count, length, source_stride, target_stride] = stretches;
  for (int64_t done = 0; done < count; ++done, elements += source_stride, tile += target_stride) {
    int64_t index = 0;
    for (; stride == 1 && index + lanes <= length; index += lanes) {
      const IntVec some = hn::PromoteTo(ints, hn::LoadU(narrow, elements + index));
      hn::StoreU(hn::BitCast(floats, hn::ShiftLeft<shift>(some)), floats, tile + index);
    }
    for (; index < length; ++index) {
      const uint32_t value = uint32_t{elements[index * stride]} << shift;
      std::memcpy(tile + index, &value, sizeof(value));
    }
  }
}

void promote_either(DType dtype, Stretches stretches, int64_t stride, const void* elements,
                    float* tile) {
  if (dtype == DType::boolean)
    return promote(stretches, stride, static_cast<const uint8_t*>(elements), tile);
  promote(stretches, stride, static_cast<const uint16_t*>(elements), tile);
}

void demote_bools(const float* tile, int64_t count, uint8_t* bools) {
  const hn::Rebind<uint8_t, hn::DFromV<Vec>> bytes;
  sweep(count, [&](auto at) HWY_ATTR {
    hn::StoreN(hn::DemoteTo(bytes, hn::BitCast(ints, at.load(tile))), bytes, bools + at.index,
               at.count);
  });
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(demote);
HWY_EXPORT(promote_either);
HWY_EXPORT(demote_bools);

void widen(DType dtype, const Stretches& stretches, int64_t stride, const void* elements,
           float* lanes) {
  if (size_of(dtype) < size_of(DType::float32))
    return HWY_DYNAMIC_DISPATCH(promote_either)(dtype, stretches, stride, elements, lanes);
  const auto* source = static_cast<const float*>(elements);
  if (stride == 0) return spread_stretches(stretches, source, lanes);
  if (stride == 1) return copy_stretches(stretches, source, lanes);
  for (int64_t row = 0; row < stretches.count; ++row) {
    copy_stretches({stretches.length, 1, stride, 1}, source + row * stretches.source_stride,
                   lanes + row * stretches.target_stride);
  }
}

void narrow(DType dtype, const float* lanes, int64_t count, void* elements) {
  if (dtype == DType::bfloat16)
    return HWY_DYNAMIC_DISPATCH(demote)(lanes, count, static_cast<hwy::bfloat16_t*>(elements));
  if (dtype == DType::boolean)
    return HWY_DYNAMIC_DISPATCH(demote_bools)(lanes, count, static_cast<uint8_t*>(elements));
  std::memcpy(elements, lanes, count * sizeof(float));
}

}  // namespace dagweft::onednn
#endif
