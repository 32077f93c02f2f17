#pragma once

#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <dagweft/ir/types.hpp>

namespace dagweft {

/// A tensor's values in host memory, dense and row-major.
class Array {
 public:
  /// Zeros.
  explicit Array(Sizes shape = {}, DType dtype = DType::float32);
  /// These throw an Error unless there is one value for each element.
  Array(Sizes shape, std::vector<float> values);
  Array(Sizes shape, std::vector<int32_t> values, DType dtype = DType::int32);
  Array(Sizes shape, const std::vector<bool>& values);
  Array(Sizes shape, std::initializer_list<float> values);
  /// These become float32 and int32, and throw an Error for an integer that does not fit. The
  /// doubles are kept too, for values that float32 would blur before they are standardized.
  Array(Sizes shape, const std::vector<double>& values);
  Array(Sizes shape, const std::vector<int64_t>& values);

  const Sizes& shape() const { return shape_; }
  DType dtype() const { return dtype_; }
  int64_t size() const { return product(shape_); }

  std::span<float> floats() { return elements<float>(values_); }
  std::span<const float> floats() const { return elements<const float>(values_); }
  /// Each is 0 or 1.
  std::span<uint8_t> bools() { return elements<uint8_t>(values_); }
  std::span<const uint8_t> bools() const { return elements<const uint8_t>(values_); }
  /// A bool array can be read this way too. A const one gives a copy of its elements, and any other
  /// becomes an int32 array, so that what is written to the result is kept.
  std::span<int32_t> ints();
  std::span<const int32_t> ints() const;
  /// Those that it was made of, unless its floats have been changed since. Else empty.
  std::span<const double> doubles() const;
  std::span<std::byte> bytes();
  std::span<const std::byte> bytes() const;
  /// The bytes of `count` places on the first axis. A scalar has one.
  std::span<const std::byte> rows(int64_t first, int64_t count) const;

  /// The element at a row-major position, whatever its type, and as exactly as it is known.
  double at(int64_t index) const;
  void set(int64_t index, double value);

  bool operator==(const Array& other) const;

 private:
  template <class T, class Values>
  std::span<T> elements(Values& values) const {
    auto* const held = std::get_if<std::vector<std::remove_const_t<T>>>(&values);
    if (!held) refuse_other_type();
    return *held;
  }
  [[noreturn]] void refuse_other_type() const;
  bool has_double_at(int64_t index) const;

  Sizes shape_;
  DType dtype_;
  std::variant<std::vector<float>, std::vector<int32_t>, std::vector<uint8_t>> values_;
  std::vector<double> doubles_;
  mutable std::vector<int32_t> widened_bools_;
};

/// As nested lists. A long axis shows only its ends.
std::string to_string(const Array& array);

using Arrays = std::map<std::string, Array, std::less<>>;

}  // namespace dagweft
