#include <algorithm>

#include <dagweft/interop/import/tensors/movement.hpp>

namespace dagweft::importer {
namespace {

Lengths with_length(const ImportedTensor& x, int64_t axis, SymInt length) {
  Lengths shape = x.shape;
  shape[axis] = std::move(length);
  return shape;
}

bool counts_from_end(const SymInt& bound) { return (0 - bound).is_at_least(1); }

/// The place on an axis that a bound stands for, as long as it lies within it.
SymInt place_of(const SymInt& bound, const SymInt& length) {
  if (bound.fixed() && bound.value() >= far_end - 1) return length;
  if (bound.fixed() && bound.value() <= 1 - far_end) return 0;
  SymInt place = counts_from_end(bound) ? length + bound : bound;
  if (!place.fixed() || !length.fixed()) return place;
  return std::clamp<int64_t>(place.value(), 0, length.value());
}

/// Bounds that are numbers mean the same to our `slice`, at any length of the axis.
ImportedTensor slice_by_numbers(const ImportedTensor& x, int64_t axis, int64_t start, int64_t end,
                                int64_t step) {
  const SymInt& length = x.shape[axis];
  const SymInt from = place_of(start, length);
  const SymInt to = place_of(end, length);
  if (from == 0 && to == length && step == 1) return x;
  // A bound beyond the axis is cut back to it. One beyond its other end leaves nothing.
  SymInt count = (smaller(to, length) - larger(from, 0) + step - 1) / step;
  if (count.fixed() && count.value() < 0) count = 0;
  const Lengths shape = with_length(x, axis, count);
  if (x.is_known()) {
    Sizes strides = strides_of(values_of(x.shape));
    const int64_t first = from.value() * strides[axis];
    strides[axis] *= step;
    return strided(x, values_of(shape), strides, first);
  }
  Step cut{.op = OpId::slice,
           .inputs = {x},
           .attributes = {{"dim", axis}},
           .checks_sizes = !count.is_at_least(1)};
  if (from != 0) cut.attributes.set("start", std::min(start, far_end - 1));
  if (to != length) cut.attributes.set("end", std::max(end, 1 - far_end));
  if (step != 1) cut.attributes.set("step", step);
  return emit(std::move(cut), shape);
}

ImportedTensor gather_known(const ImportedTensor& x, int64_t axis, const ConstantValue& indices,
                            const Lengths& shape) {
  require_possible(shape);
  x.builder->budget.spend(product(values_of(shape)));
  const int64_t length = x.shape[axis].value();
  const int64_t width = product_of(std::span(x.shape).subspan(axis + 1)).value();
  ConstantValue picked;
  for (int64_t first = 0; first < x.known->size(); first += length * width) {
    for (const int64_t index : indices.integers) {
      for (int64_t at = 0; at < width; ++at) picked.append(*x.known, first + index * width + at);
    }
  }
  ImportedTensor result = x;
  result.shape = shape;
  result.order = Order::other;
  result.known = std::make_shared<const ConstantValue>(std::move(picked));
  return result;
}

}  // namespace

ImportedTensor slice(const ImportedTensor& x, int64_t axis, SymInt start, SymInt end,
                     int64_t step) {
  axis = x.axis(axis);
  const SymInt& length = x.shape[axis];
  if (step == 0) refuse("has a step of 0");
  step = std::clamp(step, -far_end / 2, far_end / 2);
  for (SymInt* bound : {&start, &end}) {
    if (bound->fixed()) *bound = std::clamp(bound->value(), -far_end, far_end);
  }
  if (step < 0) {
    if (start.fixed() && length.fixed()) start = std::max(start.value(), -length.value());
    return slice(flip(x, axis), axis, -1 - start, -1 - end, -step);
  }
  if (start.fixed() && end.fixed()) {
    return slice_by_numbers(x, axis, start.value(), end.value(), step);
  }
  // `narrow` refuses a range that leaves the axis, where ONNX would cut it short.
  const SymInt from = place_of(start, length);
  SymInt count = place_of(end, length) - from;
  if (from == 0 && count == length) return slice(x, axis, 0, far_end, step);
  if (count.fixed() && count.value() < 0) count = 0;
  Step cut{.op = OpId::narrow,
           .inputs = {x},
           .attributes = {{"dim", axis}, {"start", written(from)}, {"length", written(count)}},
           .checks_sizes = true};
  return slice(emit(std::move(cut), with_length(x, axis, count)), axis, 0, far_end, step);
}

ImportedTensor flip(const ImportedTensor& x, int64_t axis) {
  axis = x.axis(axis);
  if (!x.is_known()) return emit({OpId::flip, {x}, {{"dims", axis}}}, x.shape);
  const Sizes sizes = values_of(x.shape);
  Sizes strides = strides_of(sizes);
  strides[axis] = -strides[axis];
  return strided(x, sizes, strides, (1 - sizes[axis]) * strides[axis]);
}

ImportedTensor select(const ImportedTensor& x, int64_t axis, int64_t index) {
  axis = x.axis(axis);
  const SymInt& length = x.shape[axis];
  if (length.fixed() && (index < -length.value() || index >= length.value())) {
    refuse("finds no index {} on axis {} of {}", index, axis, to_string(x.shape));
  }
  Lengths shape = x.shape;
  shape.erase(shape.begin() + axis);
  if (length == 1) return reshape(x, shape);
  if (x.is_known()) return reshape(slice(x, axis, index, index == -1 ? far_end : index + 1), shape);
  return emit({OpId::select, {x}, {{"dim", axis}, {"index", index}}}, shape);
}

ImportedTensor gather(const ImportedTensor& x, int64_t axis, const ImportedTensor& indices) {
  axis = x.axis(axis);
  if (dtype_of(indices.type) != DType::int32) refuse("needs its indices to be integers");
  Lengths shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  if (indices.is_constant()) {
    for (const int64_t index : indices.known->integers) {
      if (index >= 0 && !(index - x.shape[axis]).is_at_least(0)) continue;
      refuse("finds no index {} on axis {} of {}", index, axis, to_string(x.shape));
    }
    if (x.is_known()) return gather_known(x, axis, *indices.known, shape);
  }
  const SymInt count = product_of(indices.shape);
  return reshape(emit({OpId::index_select, {x, reshape(indices, {count})}, {{"dim", axis}}},
                      with_length(x, axis, count)),
                 shape);
}

ImportedTensor pad(const ImportedTensor& x, const Padding& padding, double value,
                   std::string_view mode) {
  Lengths shape = x.shape;
  Sizes amounts;
  for (int64_t axis = -1; axis >= -std::ssize(padding); --axis) {
    const auto [before, after] = padding.end()[axis];
    shape[x.axis(axis)] = x.dim(axis) + before + after;
    amounts.insert(amounts.end(), {before, after});
  }
  while (!amounts.empty() && amounts.back() == 0 && amounts.end()[-2] == 0)
    amounts.resize(amounts.size() - 2);
  if (amounts.empty()) return x;
  Step step{OpId::pad, {x}, {{"pad", amounts}}};
  if (mode != "constant") step.attributes.set("mode", mode);
  if (value != 0) step.attributes.set("value", is_real(x.type) ? written_real(value) : value);
  return emit(std::move(step), shape);
}

}  // namespace dagweft::importer
