#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <dagweft/ir/types.hpp>
#include <dagweft/support/field.hpp>

// Ops that a program defines for itself.

namespace dagweft {

/// A tensor's values while a kernel runs, dense and row-major. It owns nothing.
class TensorView {
 public:
  TensorView(std::span<const int64_t> shape, DType dtype, void* values)
      : shape_(shape), dtype_(dtype), values_(values) {}

  std::span<const int64_t> shape() const { return shape_; }
  DType dtype() const { return dtype_; }
  int64_t size() const { return product(shape_); }
  std::span<std::byte> bytes() {
    return {static_cast<std::byte*>(values_), static_cast<size_t>(size() * size_of(dtype_))};
  }

  // Each throws an Error if the elements are of another type.
  std::span<float> floats() { return elements<float>(DType::float32); }
  std::span<const float> floats() const { return elements<float>(DType::float32); }
  std::span<int32_t> ints() { return elements<int32_t>(DType::int32); }
  std::span<const int32_t> ints() const { return elements<int32_t>(DType::int32); }
  /// Each is 0 or 1.
  std::span<uint8_t> bools() { return elements<uint8_t>(DType::boolean); }
  std::span<const uint8_t> bools() const { return elements<uint8_t>(DType::boolean); }

 private:
  template <class T>
  std::span<T> elements(DType wanted) const {
    require_dtype(wanted);
    return {static_cast<T*>(values_), static_cast<size_t>(size())};
  }
  void require_dtype(DType wanted) const;

  std::span<const int64_t> shape_;
  DType dtype_;
  void* values_;
};

struct ForwardCall {
  const Object& attributes;
  std::span<const TensorView> inputs;
  std::span<TensorView> outputs;  ///< They start as zeros.
};

struct BackwardCall {
  const Object& attributes;
  std::span<const TensorView> inputs;
  std::span<const TensorView> outputs;
  std::span<const TensorView> grad_outputs;  ///< Zeros for an output that the loss does not read.
  /// Float32, of the shape of each input. They start as zeros.
  std::span<TensorView> grad_inputs;
};

/// Several threads may be in its functions at once. What a kernel throws comes out of the call that
/// ran the model.
struct CustomOp {
  /// With a namespace, as in `my::softclip`, so that it never meets an op of dagweft's.
  std::string name;
  std::vector<std::string> inputs = {"input"};
  std::vector<std::string> outputs = {"output"};
  /// Their names and docs are not copied, so write them as literals.
  Fields attributes = {};
  /// Promises that no sample's results depend on another's. The kernels then get some samples at a
  /// time, on all threads, with the whole of each input that has no batch axis. Otherwise they get
  /// the whole batch, on one thread.
  bool per_sample = false;
  /// The outputs' types. It refuses the inputs by throwing. Without it, each is the first input's.
  std::function<std::vector<TensorType>(const std::vector<TensorType>& inputs,
                                        const Object& attributes)>
      shapes = {};
  std::function<void(const ForwardCall& call)> forward;
  /// Without it, nothing that feeds the op can learn.
  std::function<void(const BackwardCall& call)> backward = {};
};

/// Lets every model of this process name the op. Throws an Error if its name is taken.
void register_op(CustomOp op);

}  // namespace dagweft
