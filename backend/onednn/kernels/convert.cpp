#include <dagweft/backend/onednn/kernels/convert.hpp>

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

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(demote);

void convert_to_bf16(const float* values, int64_t count, void* result) {
  HWY_DYNAMIC_DISPATCH(demote)(values, count, static_cast<hwy::bfloat16_t*>(result));
}

}  // namespace dagweft::onednn
#endif
