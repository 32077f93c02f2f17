#include <dagweft/backend/onednn/kernels/truth_table.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/truth_table.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

HWY_FLATTEN void look_up_bools(const TruthTable& table, std::span<void* const> inputs, size_t count,
                               uint8_t* result) {
  const hn::ScalableTag<uint8_t> bytes;
  const auto answers = hn::LoadDup128(bytes, table.data());
  const auto look_up = [&](size_t first, size_t length) HWY_ATTR {
    auto index = hn::Zero(bytes);
    for (const void* input : inputs)
      index = index + index + hn::LoadN(bytes, static_cast<const uint8_t*>(input) + first, length);
    hn::StoreN(hn::TableLookupBytes(answers, index), bytes, result + first, length);
  };
  size_t done = 0;
  for (; done + hn::Lanes(bytes) <= count; done += hn::Lanes(bytes))
    look_up(done, hn::Lanes(bytes));
  look_up(done, count - done);
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(look_up_bools);

void apply_truth_table(const TruthTable& table, std::span<void* const> inputs, int64_t count,
                       void* result) {
  HWY_DYNAMIC_DISPATCH(look_up_bools)(table, inputs, count, static_cast<uint8_t*>(result));
}

}  // namespace dagweft::onednn
#endif
