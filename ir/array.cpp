#include <dagweft/ir/array.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <stdexcept>
#include <utility>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

void require_filled(const Array& array) {
  const int64_t given = std::ssize(array.bytes()) / size_of(array.dtype());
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
                                           : fmt::to_string(static_cast<int32_t>(array.at(first)));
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
  switch (dtype) {
    case DType::float32: values_ = std::vector<float>(size()); break;
    case DType::int32: values_ = std::vector<int32_t>(size()); break;
    case DType::boolean: values_ = std::vector<uint8_t>(size()); break;
    case DType::bfloat16: throw std::logic_error("an array cannot be bfloat16");
  }
}

Array::Array(Sizes shape, std::vector<float> values)
    : shape_(std::move(shape)), dtype_(DType::float32), values_(std::move(values)) {
  require_filled(*this);
}

Array::Array(Sizes shape, std::vector<int32_t> values, DType dtype)
    : shape_(std::move(shape)), dtype_(DType::int32), values_(std::move(values)) {
  require_filled(*this);
  if (dtype == DType::int32) return;
  Array converted(shape_, dtype);
  for (int64_t index = 0; index < converted.size(); ++index) converted.set(index, at(index));
  *this = std::move(converted);
}

Array::Array(Sizes shape, const std::vector<bool>& values)
    : shape_(std::move(shape)),
      dtype_(DType::boolean),
      values_(std::vector<uint8_t>(values.begin(), values.end())) {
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
  const char* whole = dtype_ == DType::boolean ? "bools" : "ints";
  throw std::logic_error(fmt::format("this array is {}, so its elements are in `{}()`",
                                     to_string(dtype_),
                                     dtype_ == DType::float32 ? "floats" : whole));
}

std::span<int32_t> Array::ints() {
  if (dtype_ == DType::boolean)
    *this = Array(shape_, std::vector<int32_t>(bools().begin(), bools().end()));
  return elements<int32_t>(values_);
}

std::span<const int32_t> Array::ints() const {
  if (dtype_ != DType::boolean) return elements<const int32_t>(values_);
  // Threads may share a const array, so a copy that is up to date is not written again.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!std::ranges::equal(widened_bools_, bools()))
    widened_bools_.assign(bools().begin(), bools().end());
  return widened_bools_;
}

std::span<std::byte> Array::bytes() {
  const auto view = [](auto& held) { return as_writable_bytes(std::span(held)); };
  return std::visit(view, values_);
}

std::span<const std::byte> Array::bytes() const {
  return std::visit([](const auto& held) { return as_bytes(std::span(held)); }, values_);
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
  return std::visit([&](const auto& held) { return static_cast<double>(held[index]); }, values_);
}

void Array::set(int64_t index, double value) {
  if (dtype_ == DType::float32) {
    floats()[index] = static_cast<float>(value);
    if (!doubles_.empty()) doubles_[index] = value;
  } else if (dtype_ == DType::boolean) {
    bools()[index] = value != 0;
  } else {
    ints()[index] = static_cast<int32_t>(value);
  }
}

std::string to_string(const Array& array) { return nested_lists(array, array.shape(), 0); }

}  // namespace dagweft
