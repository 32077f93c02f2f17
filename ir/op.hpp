#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <dagweft/ir/expr.hpp>
#include <dagweft/ir/traits.hpp>
#include <dagweft/support/field.hpp>

namespace dagweft {

class Layer;
using Types = std::vector<TensorType>;

/// Why an op refuses its inputs. The validator adds the op's name, its place and its inputs'
/// shapes.
struct OpError : std::exception {
  /// `predicate` continues the op's name: "cannot combine [3] with [4]".
  explicit OpError(std::string predicate, std::string advice = {}, std::string_view culprit = {})
      : message(std::move(predicate)), help(std::move(advice)), attribute(culprit) {}
  const char* what() const noexcept override { return message.c_str(); }

  std::string message;
  std::string help;
  std::string attribute;  ///< The attribute at fault, if it is one.
};

/// A node as its shape and cost rules see it.
struct Call {
  const Graph& graph;
  const Node& node;
  Constraints* constraints = nullptr;  ///< For the shape rule only.

  size_t size() const { return node.inputs.size(); }
  const TensorType& input(size_t index = 0) const { return graph.type(node.inputs[index]); }
  const Shape& shape(size_t index = 0) const { return input(index).shape; }
  /// Known only once the shape rule has run.
  const TensorType& output(size_t index = 0) const { return graph.type(node.outputs[index]); }
};

/// A node as its gradient rule sees it.
struct Backward {
  const Node& node;
  Exprs inputs;
  Exprs outputs;
  Exprs grads;  ///< Of each output; empty for one that the loss does not depend on.

  Expr x() const { return inputs[0]; }
  Expr y() const { return outputs[0]; }
  Expr g() const { return grads[0]; }
};

/// An input whose elements must lie in [0, count), such as labels, so data is checked as it is
/// read.
struct IndexRange {
  size_t input;
  int64_t count;
  std::optional<int64_t> ignored;
};

/// Everything about an op, once. It is one of three tiers:
///  - a layer has `expand`, may own weights, and never appears in a Graph;
///  - a compound op has `infer` and `decompose`, and needs no kernel;
///  - a primitive has `infer`, and a kernel in every backend.
/// A layer may share its name with an internal op that it expands to.
struct OpDef {
  std::string_view name;
  std::string_view doc;
  /// A name ending in `?` is optional; one ending in `...` stands for one or more.
  std::vector<std::string_view> inputs = {"input"};
  std::vector<std::string_view> outputs = {"output"};
  Fields attributes;
  Traits traits;

  Exprs (*expand)(Layer& layer) = nullptr;

  Types (*infer)(const Call& call) = nullptr;
  /// One operation an element if left out.
  double (*flops)(const Call& call) = nullptr;
  std::optional<IndexRange> (*indices)(const Call& call) = nullptr;
  /// A gradient for each input, or fewer; those that nothing needs are dropped as dead code.
  /// Without a rule, a compound op is differentiated through its decomposition, and a primitive
  /// cannot be differentiated at all. See `Traits::no_gradient`.
  Exprs (*gradient)(const Backward& backward) = nullptr;
  /// The node's outputs from simpler ops.
  Exprs (*decompose)(const Exprs& inputs, const Object& attributes) = nullptr;

  OpId id{};  ///< The registry sets it from the name.

  // These add a trait to a definition that a helper has made.
  OpDef&& cheap() &&;
  OpDef&& without_gradient() &&;
  OpDef&& yields(Meaning result) &&;
};

using OpDefs = std::vector<OpDef>;

/// Every definition, internal ones included, by family.
const OpDefs& all_ops();
/// What `"op": name` means in a model file; null if nothing.
const OpDef* find_op(std::string_view name);
/// The primitive or compound op with that id, which must exist.
const OpDef& graph_op(OpId id);
/// Parses the name of any op, internal ones included. Throws std::logic_error if there is none.
OpId parse_op_id(std::string_view name);
std::string_view name_of(OpId id);

/// Throws OpError if the op cannot take that many inputs.
void require_input_count(const OpDef& op, size_t count);

}  // namespace dagweft
