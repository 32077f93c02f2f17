#pragma once

#include <span>
#include <string>

#include <dagweft/data/array_view.hpp>
#include <dagweft/data/files.hpp>

namespace dagweft {

inline constexpr size_t max_array_rank = 64;

/// The bytes of an array's elements. Throws an Error that starts with `name` if the shape is past
/// a limit.
int64_t bytes_needed(const std::string& name, const Element& element, const Sizes& shape);

/// A view of an array in a mapped file or in memory, which is converted only as it is read. Its
/// rows are the indices of its first axis; a scalar has one.
class StoredArray {
 public:
  enum class Order { row_major, column_major };

  /// `name` is how messages call it. Throws an Error unless there are as many bytes as the shape
  /// needs.
  StoredArray(std::string name, Bytes bytes, Element element, Sizes shape,
              Order order = Order::row_major);
  /// A view of an array that `owner` keeps alive.
  StoredArray(std::string name, const Array& array, std::shared_ptr<const void> owner);
  StoredArray(const std::string& name, const ArrayView& view);

  const std::string& name() const { return name_; }
  const Element& element() const { return element_; }
  const Sizes& shape() const { return shape_; }
  std::string_view bytes() const { return bytes_.view; }
  int64_t rows() const { return shape_.empty() ? 1 : shape_[0]; }
  int64_t row_size() const { return row_size_; }

  /// Rows of [height, width, channels] as rows of [channels, height, width].
  StoredArray channels_first() const;

  /// Writes those rows one after another, each in row-major order. `Out` is float, double, or
  /// int32_t once the values are known to fit.
  template <class Out>
  void read(std::span<const int64_t> rows, Out* out) const;

  /// Throws an Error if a value cannot be of that type.
  Array to_array(DType dtype) const;

 private:
  void find_offsets();

  std::string name_;
  Bytes bytes_;
  Element element_;
  Sizes shape_;
  Sizes strides_;  ///< In elements.
  int64_t row_size_ = 1;
  Sizes offsets_;  ///< Of each element within a row; empty if they are consecutive.
};

/// Why a value cannot be of that type, such as "is not a whole number"; empty if it can.
std::string_view type_fault(double value, DType dtype);

}  // namespace dagweft
