#include <dagweft/api/tensor.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/runtime.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/passes/differentiate.hpp>

namespace dagweft {
namespace {

/// Throws an Error that says why, if they are not known.
const Types& known_types(ModelBuilder& builder, size_t item) {
  if (const Types& types = builder.types_of(item); !types.empty()) return types;
  if (builder.can_have_types()) throw Error(builder.network().diagnostics);
  throw Error(Code::usage,
              fmt::format("the shape of `{}` is not known until its block is used",
                          builder.item(item).name),
              builder.item(item).written.span,
              "give each of the block's inputs a shape as an example");
}

const Fields& fields_of_item(TensorKind kind) {
  if (kind == TensorKind::input) return input_fields();
  if (kind == TensorKind::parameter) return parameter_fields();
  return kind == TensorKind::constant ? constant_fields() : node_fields();
}

}  // namespace

ModuleState& Tensor::state() const { return ModuleState::of(*this, {}); }

std::string Tensor::name() const { return state().builder.name_of({item_, output_}); }

TensorKind Tensor::kind() const { return state().builder.item(item_).kind; }

TensorType Tensor::type() const {
  const std::scoped_lock lock(state().mutex);
  const Types& types = known_types(state().builder, item_);
  if (output_ < types.size()) return types[output_];
  throw Error(Code::usage, fmt::format("there is no output `{}`", name()),
              state().builder.item(item_).written.span);
}

std::optional<Op> Tensor::creator() const {
  if (is_leaf()) return std::nullopt;
  const Json& node = state().builder.item(item_).written;
  Op op{node["op"].text(), node.object()};
  for (const char* key : {"name", "op", "inputs", "after"}) op.attributes.erase(key);
  if (const Json& block = state().builder.block_of(item_); !block.is_null()) {
    op.definition = std::make_shared<const Json>(block);
  }
  return op;
}

Tensors Tensor::inputs() const { return state().tensors_named(state().builder.inputs_of(item_)); }

Tensors Tensor::consumers() const {
  const ModelBuilder& builder = state().builder;
  Tensors readers;
  std::optional<size_t> above;
  for (const size_t node : builder.nodes()) {
    // Asking each node for the one above it would take quadratic time.
    const bool reads_above = above && builder.item(node).written["inputs"].is_null();
    const Tensor reader = state().tensor_at({node});
    if ((!reads_above || *above == item_) && std::ranges::count(reader.inputs(), *this) > 0) {
      readers.push_back(reader);
    }
    above = node;
  }
  return readers;
}

Tensors Tensor::control_dependencies() const {
  return state().tensors_named(items_of(state().builder.item(item_).written["after"]));
}

Tensor Tensor::output(size_t index) const { return output(std::to_string(index)); }

Tensor Tensor::output(std::string_view output_name) const {
  const ModelBuilder::Item& node = state().builder.item(item_);
  if (const auto slot = state().builder.find(fmt::format("{}:{}", node.name, output_name))) {
    return state().tensor_at(*slot);
  }
  throw Error(Code::usage, fmt::format("`{}` has no output `{}`", node.name, output_name),
              node.written.span);
}

bool Tensor::requires_grad() const {
  const std::scoped_lock lock(state().mutex);
  ModelBuilder& builder = state().builder;
  const Json& written = builder.item(item_).written;
  if (kind() == TensorKind::input) return written["requires_grad"] == Json(true);
  if (kind() == TensorKind::parameter) return written["trainable"] != Json(false);
  if (kind() == TensorKind::constant) return false;
  known_types(builder, item_);
  const Network& network = builder.network();
  std::vector<Value> leaves;
  for (const Output& leaf : leaves_requiring_gradients(network)) leaves.push_back(leaf.value);
  return requires_gradient(network.graph,
                           leaves)[value_at(network, builder.item(item_).name, output_).id];
}

Tensor Tensor::set_requires_grad(bool required, CallSite site) const {
  if (kind() == TensorKind::parameter) return trainable(required, site);
  if (kind() == TensorKind::input && (!required || dtype() == DType::float32)) {
    return with("requires_grad", required, site);
  }
  throw Error(Code::usage, fmt::format("`{}` is neither a parameter nor a float input", name()),
              span_at(site),
              is_leaf() ? "" : "`trainable(false)` freezes a layer, and `detach` stops a gradient");
}

Array Tensor::grad(CallSite site) const {
  const std::scoped_lock lock(state().mutex);
  if (!requires_grad()) {
    throw Error(Code::usage, fmt::format("`{}` does not require a gradient", name()), span_at(site),
                "call `set_requires_grad(true)` on the input that it comes from");
  }
  ManualPass& pass = state().runtime.manual_pass();
  const std::string& path = state().builder.item(item_).name;
  return is_leaf() ? pass.gradients().at(path) : pass.gradient_at(path, output_);
}

Tensor Tensor::with(std::string_view key, Json value, CallSite site) const {
  const Span span = span_at(site);
  ModuleState& module = ModuleState::of(*this, span);
  const Fields& fields = fields_of_item(kind());
  if (std::ranges::count(fields, key, &Field::name) == 0) {
    throw Error(Code::usage, fmt::format("`{}` is no node, so it cannot have `{}`", name(), key),
                span);
  }
  set_at(module.builder.edit(item_, span).written.object(), key, std::move(value), span);
  return *this;
}

Tensor Tensor::named(std::string_view new_name, CallSite site) const {
  const Span span = span_at(site);
  ModuleState& module = ModuleState::of(*this, span);
  // Weights are stored under their node's name, so renaming it would lose them.
  const std::string old_name = module.builder.item(item_).name;
  if (module.runtime.has_weights_under(old_name)) {
    throw Error(Code::usage,
                fmt::format("`{}` has weights under that name, so it cannot be renamed", old_name),
                span);
  }
  module.builder.rename(item_, new_name, span);
  return *this;
}

Tensor Tensor::repeat(const option::Integer& count, CallSite site) const {
  with("repeat", count.json, site);
  state().builder.forget_types();
  return *this;
}

Tensor Tensor::share(const Tensor& owner, CallSite site) const {
  const Span span = span_at(site);
  return with("share", state().builder.refer_to({state().slot_of(owner, span).item}, span), site);
}

Tensor Tensor::share(std::string_view owner, CallSite site) const {
  if (const auto slot = state().builder.find(owner)) return share(state().tensor_at(*slot), site);
  return with("share", owner, site);
}

Tensor Tensor::after(const Tensor& earlier, CallSite site) const {
  const Span span = span_at(site);
  const std::span<const Json> known = items_of(state().builder.item(item_).written["after"]);
  Json::List all(known.begin(), known.end());
  all.push_back(state().builder.refer_to({state().slot_of(earlier, span).item}, span));
  return with("after", std::move(all), site);
}

Tensor Tensor::init(std::string_view parameter, Json initializer, CallSite site) const {
  Object all = members_of(state().builder.item(item_).written["init"]);
  all.set(parameter, std::move(initializer));
  return with("init", std::move(all), site);
}

Tensor Tensor::trainable(bool learns, CallSite site) const {
  return with("trainable", learns, site);
}
Tensor Tensor::eval(CallSite site) const { return with("eval", true, site); }
Tensor Tensor::recompute(CallSite site) const { return with("recompute", true, site); }
Tensor Tensor::debug(CallSite site) const { return with("debug", true, site); }

Tensor Tensor::description(std::string_view text, CallSite site) const {
  return with("description", text, site);
}

Tensors call(const Op& op, const std::vector<Argument>& inputs, CallSite site) {
  const Span span = span_at(site);
  const auto first = std::ranges::find_if(inputs, &Json::is_null, &Argument::number);
  if (first == inputs.end()) {
    throw Error(Code::usage, fmt::format("`{}` needs a tensor among its inputs", op.name), span);
  }
  ModuleState& module = ModuleState::of(first->tensor, span);
  ModelBuilder& builder = module.builder;
  Json::List references;
  for (const Argument& input : inputs) {
    if (!input.number.is_null()) {
      references.push_back(input.number);
      continue;
    }
    const ModelBuilder::Slot slot = module.slot_of(input.tensor, span);
    builder.types_of(slot.item);
    references.push_back(builder.refer_to(slot, span));
  }
  const size_t node = builder.add_node(builder.nodes().size(), op, std::move(references), span);
  size_t count = builder.output_names(node).size();
  if (count == 0) count = known_types(builder, node).size();
  Tensors outputs;
  for (size_t output = 0; output < count; ++output)
    outputs.push_back(module.tensor_at({node, output}));
  return outputs;
}

}  // namespace dagweft
