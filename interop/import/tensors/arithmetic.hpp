#pragma once

#include <dagweft/interop/import/tensors/tensor.hpp>

// Each of these works out small known tensors at once, and otherwise adds steps.

namespace dagweft::importer {

/// One of our elementwise ops. Its operands broadcast, and must be of one type.
Tensor elementwise(std::string_view op, const Tensors& operands, Object attributes = {});
/// Rounds and wraps as ONNX does, or refuses.
Tensor cast(const Tensor& x, ElementType type);
/// A scalar of the type of `x`.
Tensor like(const Tensor& x, double value);
Tensor compare(std::string_view comparison, const Tensor& x, double value);
Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
/// Of floats.
Tensor operator/(const Tensor& a, const Tensor& b);
/// These three return `a` itself where they would change nothing.
Tensor operator+(const Tensor& a, double b);
Tensor operator*(const Tensor& a, double b);
Tensor operator/(const Tensor& a, double b);

/// Leaves out what is absent, and the fixed ones and zeros that stand for a layer's absent weights.
Tensor scaled_and_shifted(Tensor x, const Tensor& scale, const Tensor& shift);
Tensor detach(const Tensor& x);

/// With each negative index counted from the end of an axis of that length.
Tensor from_start(const Tensor& indices, const Length& length);

/// One of our reductions, in float32, over sorted axes that do not count from the end.
Tensor reduce(std::string_view op, const Tensor& x, const Sizes& axes, bool keepdim);
Lengths reduced_shape(const Tensor& x, const Sizes& axes, bool keepdim);

/// As NumPy's. With a matrix that can be a weight, it is a `linear` layer.
Tensor matmul(const Tensor& a, const Tensor& b);
/// A `linear` layer without bias, whose weight is [out, in].
Tensor linear(const Tensor& x, const Tensor& weight);

}  // namespace dagweft::importer
