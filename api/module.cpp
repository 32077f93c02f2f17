#include <dagweft/api/module.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/runtime.hpp>
#include <dagweft/ir/graph_json.hpp>
#include <dagweft/ir/passes/step.hpp>

namespace dagweft {
namespace {

std::shared_ptr<ModuleState> copy_of_state(ModuleState& state) {
  const std::scoped_lock lock(state.mutex);
  return std::make_shared<ModuleState>(state);
}

}  // namespace

Module::Module(const Module& other) : state_(copy_of_state(other.state())) {}

Module& Module::operator=(const Module& other) {
  if (this != &other) state_ = copy_of_state(other.state());
  return *this;
}

ModuleState& Module::state_of(const Module& module) {
  if (!module.state_) throw Error(Code::usage, "this model or block has been moved from");
  return *module.state_;
}

Tensor Module::input(std::string_view name, const option::Dims& shape, DType dtype, CallSite site) {
  Object settings = {{"shape", shape.json}};
  if (dtype != DType::float32) settings.set("dtype", to_string(dtype));
  return state().tensor_at(
      {state().builder.declare(TensorKind::input, name, settings, span_at(site))});
}

Tensor Module::parameter(std::string_view name, const option::Dims& shape, Json init,
                         CallSite site) {
  const Object settings = option::given({{"shape", shape.json}, {"init", std::move(init)}});
  return state().tensor_at(
      {state().builder.declare(TensorKind::parameter, name, settings, span_at(site))});
}

Tensor Module::constant(std::string_view name, const Array& values, CallSite site) {
  Json::List elements = elements_of(values);
  Object settings = {{"shape", values.shape()}, {"dtype", to_string(values.dtype())}};
  settings.set("value", std::move(elements));
  return state().tensor_at(
      {state().builder.declare(TensorKind::constant, name, std::move(settings), span_at(site))});
}

Expression Module::var(std::string_view name, Json value, CallSite site) {
  const Span span = span_at(site);
  Object& settings = state().builder.edit_settings(span);
  if (!settings["vars"].is_object()) set_at(settings, "vars", Object(), span);
  if (settings["vars"].object().find(name)) state().builder.forget_types();
  set_at(settings.find("vars")->value.object(), name, std::move(value), span);
  return {fmt::format("${}", name)};
}

void Module::output(const Tensor& tensor, CallSite site) {
  const Span span = span_at(site);
  const Json name = state().builder.refer_to(state().slot_of(tensor, span), span);
  Object& settings = state().builder.edit_settings(span);
  if (!settings.find("outputs")) set_at(settings, "outputs", Json::List(), span);
  Json::List& outputs = settings.find("outputs")->value.list();
  if (std::ranges::count(outputs, name) == 0) outputs.push_back(name);
}

Tensor Module::append(const Op& op, const std::vector<std::string>& inputs, CallSite site) {
  return insert(state().builder.nodes().size(), op, inputs, site);
}

Tensor Module::insert(size_t position, const Op& op, const std::vector<std::string>& inputs,
                      CallSite site) {
  const Json names = inputs.empty() ? Json() : Json(inputs);
  return state().tensor_at({state().builder.add_node(position, op, names, span_at(site))});
}

Tensor Module::add(const Op& op, CallSite site) {
  ModelBuilder& builder = state().builder;
  return state().tensor_at(
      {builder.add_node(builder.nodes().size(), op, Json::List(), span_at(site))});
}

void Module::connect(const Tensor& parent, const Tensor& child, CallSite site) {
  const Span span = span_at(site);
  state().builder.connect(state().slot_of(parent, span), state().slot_of(child, span).item, span);
}

void Module::join(const Tensor& child, Join how, CallSite site) {
  const Span span = span_at(site);
  ModelBuilder::Item& node = state().builder.edit(state().slot_of(child, span).item, span);
  node.join = how;
  node.is_wired = true;
  state().builder.forget_types();
}

Tensor Module::tensor(std::string_view name, CallSite site) const {
  if (const auto slot = state().builder.find(name)) return state().tensor_at(*slot);
  throw Error(Code::usage, fmt::format("nothing is named `{}`", name), span_at(site),
              suggest(name, state().builder.names()));
}

Tensors Module::nodes(Order order) const {
  const ModelBuilder& builder = state().builder;
  Tensors tensors;
  for (const size_t node : order == Order::written ? builder.nodes() : topological_order(builder)) {
    tensors.push_back(state().tensor_at({node}));
  }
  return tensors;
}

Tensors Module::outputs() const { return state().tensors_named(state().builder.outputs()); }

bool Module::is_supported_by(Backend& backend) const {
  if (!state().builder.can_have_types()) {
    throw Error(Code::usage,
                "a backend can be asked only about a block whose inputs all have shapes");
  }
  const Network network = build_network(state().builder.document(), {.mode = Mode::training});
  std::vector<Output> results = network.graph.outputs;
  if (network.loss) results.push_back(*network.loss);
  Graph graph = network.graph;
  Expr total = scalar(graph, 0);
  for (const Output& result : results) {
    const Expr value = cast({&graph, result.value}, DType::float32);
    total = total + sum(value, axis_range(0, value.rank()));
  }
  const Graph step = gradient_step(
      graph, {":total", total.value}, {},
      [&](const Graph& within, const Node& node) { return backend.keeps(within, node); });
  try {
    backend.compile(step);
  } catch (const std::exception&) {
    return false;
  }
  return true;
}

std::string to_string(const Module& module) {
  const std::scoped_lock lock(module.state().mutex);
  return to_text(module.state().builder);
}

}  // namespace dagweft
