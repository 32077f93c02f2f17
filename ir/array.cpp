#include <dagweft/ir/array.hpp>

#include <fmt/format.h>

#include <bit>
#include <stdexcept>
#include <utility>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

void require_filled(const Array& array) {
  const int64_t given = std::ssize(array.bytes()) / element_bytes;
  if (given == array.size()) return;
  throw Error(Code::usage, fmt::format("an array of shape {} needs {} values, but {} were given",
                                       to_string(array.shape()), array.size(), given));
}

std::vector<int32_t> narrowed_integers(const std::vector<int64_t>& values) {
  for (const int64_t value : values) {
    if (!std::in_range<int32_t>(value))
      throw Error(Code::usage, fmt::format("{} does not fit in int32", value));
  }
  return {values.begin(), values.end()};
}

/// The part of the array that starts at element `first` and has the axes `shape`.
std::string nested_lists(const Array& array, std::span<const int64_t> shape, int64_t first) {
  constexpr int64_t shown_at_each_end = 4;
  if (shape.empty()) {
    return array.dtype() == DType::float32 ? fmt::to_string(array.floats()[first])
                                           : fmt::to_string(array.ints()[first]);
  }
  std::string text = "[";
  for (int64_t index = 0; index < shape[0]; ++index) {
    if (index > 0) text += ", ";
    if (index == shown_at_each_end && shape[0] > 2 * shown_at_each_end + 2) {
      text += "..., ";
      index = shape[0] - shown_at_each_end;
    }
    text += nested_lists(array, shape.subspan(1), first + index * product(shape.subspan(1)));
  }
  return text + "]";
}

}  // namespace

Array::Array(Sizes shape, DType dtype) : shape_(std::move(shape)), dtype_(dtype) {
  if (dtype == DType::float32) {
    values_.emplace<0>(size());
  } else {
    values_.emplace<1>(size());
  }
}

Array::Array(Sizes shape, std::vector<float> values)
    : shape_(std::move(shape)), dtype_(DType::float32), values_(std::move(values)) {
  require_filled(*this);
}

Array::Array(Sizes shape, std::vector<int32_t> values, DType dtype)
    : shape_(std::move(shape)), dtype_(dtype), values_(std::move(values)) {
  require_filled(*this);
}

Array::Array(Sizes shape, std::initializer_list<float> values)
    : Array(std::move(shape), std::vector(values)) {}

Array::Array(Sizes shape, const std::vector<double>& values)
    : Array(std::move(shape), std::vector<float>(values.begin(), values.end())) {
  doubles_ = values;
}

Array::Array(Sizes shape, const std::vector<int64_t>& values)
    : Array(std::move(shape), narrowed_integers(values)) {}

void Array::refuse_other_type() const {
  throw std::logic_error(fmt::format("this array is {}, so its elements are in `{}()`",
                                     to_string(dtype_),
                                     dtype_ == DType::float32 ? "floats" : "ints"));
}

std::span<std::byte> Array::bytes() {
  return dtype_ == DType::float32 ? as_writable_bytes(floats()) : as_writable_bytes(ints());
}

std::span<const std::byte> Array::bytes() const {
  return dtype_ == DType::float32 ? as_bytes(floats()) : as_bytes(ints());
}

std::span<const std::byte> Array::rows(int64_t first, int64_t count) const {
  const size_t row_bytes = bytes().size() / (shape_.empty() ? 1 : shape_[0]);
  return bytes().subspan(first * row_bytes, count * row_bytes);
}

bool Array::has_double_at(int64_t index) const {
  if (doubles_.empty()) return false;
  const auto rounded = static_cast<float>(doubles_[index]);
  return std::bit_cast<int32_t>(rounded) == std::bit_cast<int32_t>(floats()[index]);
}

std::span<const double> Array::doubles() const {
  for (int64_t index = 0; index < std::ssize(doubles_); ++index) {
    if (!has_double_at(index)) return {};
  }
  return doubles_;
}

bool Array::operator==(const Array& other) const {
  return shape_ == other.shape_ && dtype_ == other.dtype_ && values_ == other.values_;
}

double Array::at(int64_t index) const {
  if (has_double_at(index)) return doubles_[index];
  return dtype_ == DType::float32 ? double{floats()[index]} : static_cast<double>(ints()[index]);
}

void Array::set(int64_t index, double value) {
  if (dtype_ == DType::float32) {
    floats()[index] = static_cast<float>(value);
    if (!doubles_.empty()) doubles_[index] = value;
  } else {
    ints()[index] = dtype_ == DType::boolean ? int32_t{value != 0} : static_cast<int32_t>(value);
  }
}

std::string to_string(const Array& array) { return nested_lists(array, array.shape(), 0); }

}  // namespace dagweft
