#include <dagweft/backend/reference/tensor.hpp>

namespace dagweft::reference {

DoubleTensor::DoubleTensor(Sizes sizes, double value)
    : shape(std::move(sizes)), values(product(shape), value) {}

DoubleTensor::DoubleTensor(const Array& array) : DoubleTensor(array.shape()) {
  for (int64_t at = 0; at < std::ssize(values); ++at) values[at] = array.at(at);
}

Array DoubleTensor::to_array(DType dtype) const {
  Array array(shape, dtype);
  for (int64_t at = 0; at < std::ssize(values); ++at) array.set(at, values[at]);
  return array;
}

size_t DoubleTensor::offset(const Index& index) const {
  const size_t extra = index.size() - shape.size();
  size_t at = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) at = at * shape[axis] + index[extra + axis];
  }
  return at;
}

void for_each_index(const Sizes& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (int64_t left = product(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

DoubleTensor tabulate(const Sizes& shape, const std::function<double(const Index&)>& element) {
  DoubleTensor result(shape);
  for_each_index(shape, [&](const Index& index) { result[index] = element(index); });
  return result;
}

Index with(Index index, int64_t axis, int64_t value) {
  index[axis] = value;
  return index;
}

}  // namespace dagweft::reference
