#include <dagweft/backend/onednn/kernels/relu.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/relu.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

void rectify(float* values, int64_t rows, int64_t length, int64_t stride) {
  for (int64_t row = 0; row < rows; ++row) {
    float* const run = values + row * stride;
    sweep(length, [&](auto at) HWY_ATTR { at.store(relu(at.load(run)), run); });
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(rectify);

void relu_in_place(float* values, int64_t rows, int64_t length, int64_t stride) {
  const bool is_dense = length == stride;
  HWY_DYNAMIC_DISPATCH(rectify)(values, is_dense ? 1 : rows, is_dense ? rows * length : length,
                                stride);
}

}  // namespace dagweft::onednn
#endif
