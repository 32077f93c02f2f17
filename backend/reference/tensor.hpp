#pragma once

#include <functional>
#include <vector>

#include <dagweft/ir/array.hpp>

namespace dagweft::reference {

/// One index for each axis.
using Index = Sizes;

/// Dense, row-major values in double precision, which also holds every int32 exactly.
struct DoubleTensor {
  explicit DoubleTensor(Sizes sizes = {}, double value = 0);
  explicit DoubleTensor(const Array& array);
  Array to_array(DType dtype) const;

  /// Broadcasts: the index may have more axes in front, and any value on an axis of length 1.
  double& operator[](const Index& index) { return values[offset(index)]; }
  double operator[](const Index& index) const { return values[offset(index)]; }
  size_t offset(const Index& index) const;

  Sizes shape;
  std::vector<double> values;
};

/// Visits every index of a shape, in row-major order.
void for_each_index(const Sizes& shape, const std::function<void(const Index&)>& visit);

/// The tensor whose element at each index is `element(index)`.
DoubleTensor tabulate(const Sizes& shape, const std::function<double(const Index&)>& element);

/// `index` with another value on one axis.
Index with(Index index, int64_t axis, int64_t value);

}  // namespace dagweft::reference
