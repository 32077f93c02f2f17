#include <dagweft/backend/onednn/kernels/scan.hpp>

#include <algorithm>
#include <array>

namespace dagweft::onednn {
namespace {

constexpr int64_t columns_at_once = 512;

template <class Total, class T>
void sum_columns(int64_t length, int64_t stride, int64_t columns, const T* x, T* y) {
  if (columns == 1) {
    Total total = 0;
    for (int64_t at = 0; at != length * stride; at += stride)
      y[at] = static_cast<T>(total += x[at]);
    return;
  }
  std::array<Total, columns_at_once> totals;
  std::fill_n(totals.begin(), columns, 0);
  for (int64_t at = 0; at != length * stride; at += stride) {
#pragma omp simd
    for (int64_t column = 0; column < columns; ++column) {
      y[at + column] = static_cast<T>(totals[column] += x[at + column]);
    }
  }
}

template <class Total, class T>
void sum_rows(const Scan& scan, const void* x, void* y) {
  const int64_t stride = scan.reverse ? -scan.inner : scan.inner;
  for (int64_t row = 0; row < scan.outer; ++row) {
    const int64_t start = (row * scan.length + (scan.reverse ? scan.length - 1 : 0)) * scan.inner;
    for (int64_t done = 0; done < scan.columns; done += columns_at_once) {
      sum_columns<Total>(scan.length, stride, std::min(columns_at_once, scan.columns - done),
                         static_cast<const T*>(x) + start + done,
                         static_cast<T*>(y) + start + done);
    }
  }
}

}  // namespace

void running_sum(const Scan& scan, DType dtype, const void* x, void* y) {
  // Unsigned sums wrap, as all other arithmetic on int32 does here.
  (dtype == DType::float32 ? sum_rows<double, float> : sum_rows<uint32_t, uint32_t>)(scan, x, y);
}

}  // namespace dagweft::onednn
