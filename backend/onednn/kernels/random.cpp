#include <dagweft/backend/onednn/kernels/random.hpp>

#include <dagweft/support/random.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/random.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

// The compiler vectorizes the scalar `random_uniform` for each target, so the generator is written
// only once.
HWY_FLATTEN void generate(uint64_t key, uint32_t first, uint32_t stride, uint32_t count,
                          float* result) {
#pragma omp simd simdlen(16)
  for (uint64_t index = 0; index < count; ++index) {
    result[index] = random_uniform(key, first + stride * static_cast<uint32_t>(index));
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(generate);

void fill_uniform(uint64_t key, int64_t first, int64_t stride, int64_t count, float* result) {
  HWY_DYNAMIC_DISPATCH(generate)(key, first, stride, count, result);
}

}  // namespace dagweft::onednn
#endif
