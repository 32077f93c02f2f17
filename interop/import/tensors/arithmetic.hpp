#pragma once

#include <dagweft/interop/import/tensors/tensor.hpp>

// Each of these works out small known tensors at once, and otherwise adds steps.

namespace dagweft::importer {

/// One of our elementwise ops. Its operands broadcast, and must be of one type.
ImportedTensor elementwise(OpId op, const ImportedTensors& operands, Object attributes = {});
/// Rounds and wraps as ONNX does, or refuses.
ImportedTensor cast(const ImportedTensor& x, ElementType type);
/// A scalar of the type of `x`.
ImportedTensor like(const ImportedTensor& x, double value);
ImportedTensor compare(OpId comparison, const ImportedTensor& x, double value);
ImportedTensor where(const ImportedTensor& condition, const ImportedTensor& a,
                     const ImportedTensor& b);

ImportedTensor operator+(const ImportedTensor& a, const ImportedTensor& b);
ImportedTensor operator-(const ImportedTensor& a, const ImportedTensor& b);
ImportedTensor operator*(const ImportedTensor& a, const ImportedTensor& b);
/// Of floats.
ImportedTensor operator/(const ImportedTensor& a, const ImportedTensor& b);
/// These three return `a` itself where they would change nothing.
ImportedTensor operator+(const ImportedTensor& a, double b);
ImportedTensor operator*(const ImportedTensor& a, double b);
ImportedTensor operator/(const ImportedTensor& a, double b);

/// Leaves out what is absent, and the fixed ones and zeros that stand for a layer's absent weights.
ImportedTensor scaled_and_shifted(ImportedTensor x, const ImportedTensor& scale,
                                  const ImportedTensor& shift);
ImportedTensor detach(const ImportedTensor& x);

/// With each negative index counted from the end of an axis of that length.
ImportedTensor from_start(const ImportedTensor& indices, const SymInt& length);

/// One of our reductions, in float32, over sorted axes that do not count from the end.
ImportedTensor reduce(OpId op, const ImportedTensor& x, const Sizes& axes, bool keepdim);
Lengths reduced_shape(const ImportedTensor& x, const Sizes& axes, bool keepdim);

/// As NumPy's. With a matrix that can be a weight, it is a `linear` layer.
ImportedTensor matmul(const ImportedTensor& a, const ImportedTensor& b);
/// A `linear` layer without bias, whose weight is [out, in].
ImportedTensor linear(const ImportedTensor& x, const ImportedTensor& weight);

}  // namespace dagweft::importer
