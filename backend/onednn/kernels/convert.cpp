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

void promote_bools(Stretches stretches, int64_t stride, const uint8_t* bools, float* tile) {
  const hn::Rebind<uint8_t, hn::DFromV<Vec>> bytes;
  const auto [count, length, source_stride, target_stride] = stretches;
  for (int64_t done = 0; done < count; ++done, bools += source_stride, tile += target_stride) {
    int64_t index = 0;
    for (; stride == 1 && index + lanes <= length; index += lanes) {
      const IntVec some = hn::PromoteTo(ints, hn::LoadU(bytes, bools + index));
      hn::StoreU(hn::BitCast(floats, some), floats, tile + index);
    }
    for (; index < length; ++index) {
      const int32_t value = bools[index * stride];
      std::memcpy(tile + index, &value, sizeof(value));
    }
  }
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
HWY_EXPORT(promote_bools);
HWY_EXPORT(demote_bools);

void convert_to_bf16(const float* values, int64_t count, void* result) {
  HWY_DYNAMIC_DISPATCH(demote)(values, count, static_cast<hwy::bfloat16_t*>(result));
}

void widen_bools(const Stretches& stretches, int64_t stride, const uint8_t* bools, float* tile) {
  HWY_DYNAMIC_DISPATCH(promote_bools)(stretches, stride, bools, tile);
}

void narrow_to_bools(const float* tile, int64_t count, uint8_t* bools) {
  HWY_DYNAMIC_DISPATCH(demote_bools)(tile, count, bools);
}

}  // namespace dagweft::onednn
#endif
