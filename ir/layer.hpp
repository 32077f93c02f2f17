#pragma once

#include <dagweft/ir/op.hpp>

namespace dagweft {

/// One use of a layer, as its `expand` rule sees it. The validator implements it, and sees to
/// names, sharing, freezing and the user's own initializers.
class Layer {
 public:
  Layer(Graph& target, Exprs operands, Object settings)
      : graph(target), inputs(std::move(operands)), attributes(std::move(settings)) {}
  virtual ~Layer() = default;

  Expr x() const { return inputs[0]; }
  /// Empty if that optional input was left out.
  Expr input(size_t index) const { return index < inputs.size() ? inputs[index] : Expr{}; }
  const Json& operator[](std::string_view attribute) const { return attributes[attribute]; }

  /// A learned tensor. `init` is written as in a model file: `{{"type", "normal"}, {"std", 1}}`.
  virtual Expr parameter(std::string_view name, const Shape& shape, Object init) = 0;
  /// The latest value of state that is saved but not learned, such as a running mean.
  virtual Expr buffer(std::string_view name, const TensorType& type, double initial) = 0;
  virtual void update_buffer(std::string_view name, Expr value) = 0;

  virtual bool training() const = 0;
  virtual bool frozen() const = 0;
  /// The step count, and a key made of the run's seed and this node's path: all that randomness
  /// may depend on.
  virtual Expr step() = 0;
  virtual int64_t random_key() const = 0;
  /// A named dimension of the model, or a formula of them such as `time - 1`, at its present size.
  /// Throws OpError if no input has it.
  virtual Dim named_dim(std::string_view name) const = 0;
  /// What the data calls the classes of a target, if anything. Null until the data has been read.
  virtual const std::vector<std::string>* class_names(Expr target) const = 0;

  Graph& graph;
  Exprs inputs;
  Object attributes;
};

}  // namespace dagweft
