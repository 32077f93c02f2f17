#pragma once

#include <optional>

#include <dagweft/api/options.hpp>
#include <dagweft/ir/array.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

struct ModuleState;
class Tensor;
using Tensors = std::vector<Tensor>;

enum class TensorKind { input, parameter, constant, computed };

/// A handle to something that a model or a block declares or computes. Copies are cheap and mean
/// the same tensor. A handle keeps its model alive, and a model keeps no handles.
class Tensor {
 public:
  /// Stands for nothing until it is assigned to.
  Tensor() = default;

  /// As in a model file: `fc`, or `rnn:h_n` for a later output.
  std::string name() const;
  TensorKind kind() const;
  bool is_leaf() const { return kind() != TensorKind::computed; }
  /// Throws an Error while a fault or a missing connection keeps it unknown.
  TensorType type() const;
  Shape shape() const { return type().shape; }
  DType dtype() const { return type().dtype; }

  /// What computes it; nothing for a leaf.
  std::optional<Op> creator() const;
  /// What its creator reads, numbers left out.
  Tensors inputs() const;
  /// The first output of each node that reads it.
  Tensors consumers() const;
  Tensors control_dependencies() const;
  /// Another output of the same node.
  Tensor output(size_t index) const;
  Tensor output(std::string_view output_name) const;

  /// For a computed tensor: whether a gradient flows through it to a leaf that requires one.
  bool requires_grad() const;
  /// Only for a float input or a parameter.
  Tensor set_requires_grad(bool required, CallSite site = CallSite::current()) const;
  /// From the model's last `backward`.
  Array grad(CallSite site = CallSite::current()) const;

  // Each sets the key of the same name in a model file, and returns this tensor.
  Tensor named(std::string_view new_name, CallSite site = CallSite::current()) const;
  Tensor repeat(const option::Integer& count, CallSite site = CallSite::current()) const;
  Tensor share(const Tensor& owner, CallSite site = CallSite::current()) const;
  /// By path, to reach into or out of a block.
  Tensor share(std::string_view owner, CallSite site = CallSite::current()) const;
  Tensor trainable(bool learns, CallSite site = CallSite::current()) const;
  Tensor eval(CallSite site = CallSite::current()) const;
  Tensor after(const Tensor& earlier, CallSite site = CallSite::current()) const;
  Tensor recompute(CallSite site = CallSite::current()) const;
  Tensor debug(CallSite site = CallSite::current()) const;
  Tensor init(std::string_view parameter, Json initializer,
              CallSite site = CallSite::current()) const;
  Tensor description(std::string_view text, CallSite site = CallSite::current()) const;

  /// Compares handles. `eq` compares elements.
  bool operator==(const Tensor& other) const = default;

 private:
  friend struct ModuleState;

  ModuleState& state() const;
  Tensor with(std::string_view key, Json value, CallSite site) const;

  std::shared_ptr<ModuleState> state_;
  size_t item_ = 0;
  size_t output_ = 0;
};

/// A tensor or a number. It notes where it was made, since an operator cannot ask for that itself.
struct Argument {
  Argument(Tensor value, CallSite caller = CallSite::current())
      : tensor(std::move(value)), site(caller) {}
  template <option::Real T>
  Argument(T value, CallSite caller = CallSite::current())
      : number(option::as_typed(value)), site(caller) {}

  Tensor tensor;
  Json number;  ///< Null for a tensor.
  CallSite site;
};

/// Adds a node to the module of its inputs, and returns its outputs. Throws an Error, and adds
/// nothing, if the op refuses them.
Tensors call(const Op& op, const std::vector<Argument>& inputs,
             CallSite site = CallSite::current());

}  // namespace dagweft
