// The ops that a program registers. Each is a layer that expands to one `custom_call`.

#include <dagweft/ir/ops/custom_call.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include <dagweft/ir/layer.hpp>
#include <dagweft/ir/ops/families.hpp>

namespace dagweft {
namespace {

struct RegisteredOp {
  CustomOp custom;
  OpDef layer;  ///< Its texts are those of `custom`.
};

/// Nothing leaves it, so models and programs may point into it.
class RegisteredOps {
 public:
  static RegisteredOps& all() {
    static RegisteredOps instance;
    return instance;
  }

  const RegisteredOp* find(std::string_view name) const {
    const std::scoped_lock lock(mutex_);
    const auto found = ops_.find(name);
    return found == ops_.end() ? nullptr : &found->second;
  }

  void add(CustomOp op, OpDef (*layer_of)(const CustomOp&)) {
    const std::scoped_lock lock(mutex_);
    const auto [place, is_new] = ops_.try_emplace(op.name);
    if (!is_new) throw Error(Code::usage, fmt::format("op `{}` is registered already", op.name));
    place->second.custom = std::move(op);
    place->second.layer = layer_of(place->second.custom);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, RegisteredOp, std::less<>> ops_;
};

const CustomOp& target_of(const Node& node) {
  const std::string& name = node.attributes["target"].text();
  if (const RegisteredOp* op = RegisteredOps::all().find(name)) return op->custom;
  throw OpError(fmt::format("needs the op `{}`, which this program has not registered", name));
}

Object settings_of(const Node& node) {
  const Json& settings = node.attributes["settings"];
  return settings.is_object() ? settings.object() : Object();
}

Types apply_shape_rule(const CustomOp& op, const Types& inputs, const Object& attributes) try {
  return op.shapes ? op.shapes(inputs, attributes) : Types(op.outputs.size(), inputs[0]);
} catch (const Error& error) {
  throw OpError("refuses its inputs: " + to_one_message(error.diagnostics()));
} catch (const std::exception& error) {
  throw OpError(fmt::format("refuses its inputs: {}", error.what()));
}

/// Slices of the batch are cut from the first axis.
bool has_row_for_each_sample(const TensorType& type) {
  return type.rank() > 0 && type.shape[0].name() == batch_name &&
         !TensorType{{type.shape.begin() + 1, type.shape.end()}}.depends_on(batch_name);
}

void require_samples_in_rows(const Types& inputs, const Types& outputs) {
  const auto has_batch = [](const TensorType& type) { return type.depends_on(batch_name); };
  if (std::ranges::none_of(inputs, has_batch) && std::ranges::none_of(outputs, has_batch)) return;
  const auto require_rows = [](const TensorType& type, std::string_view verb) {
    if (has_row_for_each_sample(type)) return;
    throw OpError(fmt::format("is `per_sample`, but {} {}", verb, to_string(type)),
                  "make `batch` the first axis, and no other");
  };
  for (const TensorType& input : inputs) {
    if (has_batch(input)) require_rows(input, "gets");
  }
  for (const TensorType& output : outputs) require_rows(output, "gives");
}

Types infer_custom_call(const Call& call) {
  const CustomOp& op = target_of(call.node);
  const bool is_backward = call.node.attributes["backward"].boolean();
  if (call.size() != op.inputs.size() + (is_backward ? 2 * op.outputs.size() : 0))
    throw OpError(fmt::format("does not have the inputs of `{}`", op.name));
  Types inputs;
  for (size_t index = 0; index < op.inputs.size(); ++index) inputs.push_back(call.input(index));
  if (is_backward) {
    for (TensorType& gradient : inputs) gradient.dtype = DType::float32;
    return inputs;
  }
  Types outputs = apply_shape_rule(op, inputs, settings_of(call.node));
  if (outputs.size() != op.outputs.size()) {
    throw OpError(fmt::format("needs a type for each of its outputs, but its `shapes` gives {}",
                              outputs.size()));
  }
  for (const TensorType& type : outputs) {
    const auto is_empty = [](const Dim& dim) { return dim.size < 1; };
    if (type.dtype == DType::bfloat16 || std::ranges::any_of(type.shape, is_empty))
      throw OpError(fmt::format("cannot give {}, as its `shapes` says", to_string(type)));
  }
  if (op.per_sample) require_samples_in_rows(inputs, outputs);
  return outputs;
}

Exprs differentiate_custom_call(const Backward& backward) {
  const CustomOp& op = target_of(backward.node);
  if (!op.backward) {
    const Origin& origin = *backward.node.provenance.origin;
    throw Error(Code::unsuited_model,
                fmt::format("a gradient must pass through `{}`, but `{}` has no `backward`",
                            origin.path, op.name),
                origin.span, "register it with one, or put a `detach` after it");
  }
  Graph& graph = *backward.x().graph;
  Exprs operands = backward.inputs;
  operands.insert(operands.end(), backward.outputs.begin(), backward.outputs.end());
  for (size_t index = 0; index < backward.outputs.size(); ++index) {
    const Expr given = backward.grads[index];
    operands.push_back(given ? given : full(graph, {backward.outputs[index].shape()}, 0));
  }
  Object attributes = backward.node.attributes;
  attributes.set("backward", true);
  return emit_all(graph, OpId::custom_call, operands, std::move(attributes));
}

Exprs expand_registered_op(Layer& layer) {
  const std::string& name = layer.graph.provenance.origin->op;
  return emit_all(layer.graph, OpId::custom_call, layer.inputs,
                  {{"target", name},
                   {"settings", layer.attributes},
                   {"per_sample", RegisteredOps::all().find(name)->custom.per_sample}});
}

OpDef layer_of_custom_op(const CustomOp& op) {
  return {.name = op.name,
          .doc = "An op that this program has registered.",
          .inputs = {op.inputs.begin(), op.inputs.end()},
          .outputs = {op.outputs.begin(), op.outputs.end()},
          .attributes = op.attributes,
          .expand = expand_registered_op,
          .id = OpId::custom_call};
}

}  // namespace

void TensorView::require_dtype(DType wanted) const {
  if (dtype_ == wanted) return;
  throw Error(Code::execution, fmt::format("a kernel reads a tensor of {} as {}", to_string(dtype_),
                                           to_string(wanted)));
}

void add_registered_op(CustomOp op) { RegisteredOps::all().add(std::move(op), layer_of_custom_op); }

const OpDef* find_registered_op(std::string_view name) {
  const RegisteredOp* op = RegisteredOps::all().find(name);
  return op ? &op->layer : nullptr;
}

CustomKernel::CustomKernel(const Node& node)
    : op_(&target_of(node)),
      attributes_(settings_of(node)),
      is_backward_(node.attributes["backward"].boolean()) {}

void CustomKernel::operator()(std::span<TensorView> operands) const {
  const size_t inputs = op_->inputs.size();
  const size_t outputs = op_->outputs.size();
  const std::span<TensorView> results = operands.last(is_backward_ ? inputs : outputs);
  for (TensorView& result : results) std::ranges::fill(result.bytes(), std::byte{0});
  if (!is_backward_) return op_->forward({attributes_, operands.first(inputs), results});
  op_->backward({attributes_, operands.first(inputs), operands.subspan(inputs, outputs),
                 operands.subspan(inputs + outputs, outputs), results});
}

OpDefs custom_call_ops() {
  return {{.name = "custom_call",
           .doc = "Runs a kernel that the program has registered. Its backward reads the inputs, "
                  "the outputs and their gradients.",
           .inputs = {"operands..."},
           .attributes = {Field::text("target", "The registered op.").required(),
                          Field::any("settings", "That op's own attributes."),
                          Field::boolean("per_sample", "").defaults_to(false),
                          Field::boolean("backward", "").defaults_to(false)},
           .traits = {.internal = true, .sums_over_batch = true},
           .infer = infer_custom_call,
           .gradient = differentiate_custom_call}};
}

}  // namespace dagweft
