#include <dagweft/backend/onednn/lowering/buffer_view.hpp>

#include <bit>

namespace dagweft::onednn {

float element_bits(double value, DType dtype) {
  if (dtype == DType::float32) return static_cast<float>(value);
  return std::bit_cast<float>(dtype == DType::boolean ? int32_t{value != 0}
                                                      : static_cast<int32_t>(value));
}

AxisView BufferView::around(int64_t axis) const {
  AxisView view{.outer = 1, .length = size(axis)};
  for (const int64_t other : layout) {
    if (other == axis) break;
    if (view.outer == 1) view.leading = shape[other];
    view.outer *= size(other);
  }
  view.inner = elements() / view.outer / view.length;
  return view;
}

Layout BufferView::inherited_layout() const {
  if (is_laid_out(plain_layout(rank()))) return plain_layout(rank());
  return is_laid_out(channels_last(rank())) ? channels_last(rank()) : layout;
}

}  // namespace dagweft::onednn
