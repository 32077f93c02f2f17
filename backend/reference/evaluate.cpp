#include <dagweft/backend/reference/evaluate.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include <dagweft/backend/reference/kernels.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/ops/custom_call.hpp>
#include <dagweft/ir/passes/decompose.hpp>

namespace dagweft::reference {
namespace {

const Kernels::mapped_type& kernel_for(const Node& node) {
  static const Kernels kernels = [] {
    Kernels all = elementwise_kernels();
    all.merge(movement_kernels());
    all.merge(contraction_kernels());
    all.merge(ctc_kernels());
    all.merge(sparse_kernels());
    return all;
  }();
  const auto found = kernels.find(node.op->id);
  if (found != kernels.end()) return found->second;
  throw std::logic_error(fmt::format("the reference backend has no `{}`", node.op->name));
}

void require_indices_in_range(const Graph& graph, const Operands& operands) {
  const Node& node = operands.node;
  const auto range = node.op->indices ? node.op->indices({graph, node}) : std::nullopt;
  if (!range) return;
  for (const double value : operands.input(range->input).values) {
    const auto index = static_cast<int64_t>(value);
    if ((index >= 0 && index < range->count) || index == range->ignored) continue;
    const Origin* origin = node.provenance.origin.get();
    throw Error(Code::execution,
                fmt::format("`{}` got the index {}, outside 0 to {}",
                            origin ? origin->path : node.op->name, index, range->count - 1),
                origin ? origin->span : Span{});
  }
}

/// A user's kernel has no other form, so it computes in float32 here too.
std::vector<DoubleTensor> call_custom_kernel(const Graph& graph, const Operands& in) {
  std::vector<Array> arrays;
  arrays.reserve(in.node.inputs.size() + in.node.outputs.size());
  for (const Value input : in.node.inputs)
    arrays.push_back(in.input(arrays.size()).to_array(graph.type(input).dtype));
  for (const Value output : in.node.outputs)
    arrays.emplace_back(sizes_of(graph.type(output).shape), graph.type(output).dtype);
  std::vector<TensorView> views;
  views.reserve(arrays.size());
  for (Array& array : arrays)
    views.emplace_back(array.shape(), array.dtype(), array.bytes().data());
  const CustomKernel kernel(in.node);
  kernel(views);
  return {arrays.begin() + std::ssize(in.inputs), arrays.end()};
}

}  // namespace

Graph primitives_only(Graph graph) {
  const auto keep_none = [](const Graph&, const Node&) { return false; };
  return run_pipeline("reference", std::move(graph), {decompose(keep_none)});
}

std::vector<DoubleTensor> evaluate(const Graph& graph, const DoubleTensors& inputs,
                                   const DoubleTensors& variables) {
  std::vector<DoubleTensor> values(graph.value_count());
  for (const Node& node : graph.nodes()) {
    if (node.is(OpId::input) || node.is(OpId::variable)) {
      values[node.outputs[0].id] = (node.is(OpId::input) ? inputs : variables).at(node.name());
      continue;
    }
    Operands operands{.node = node};
    for (const Value input : node.inputs) operands.inputs.push_back(&values[input.id]);
    require_indices_in_range(graph, operands);
    if (node.is(OpId::custom_call)) {
      std::ranges::move(call_custom_kernel(graph, operands), values.begin() + node.outputs[0].id);
      continue;
    }
    for (const Value output : node.outputs) {
      operands.shape = sizes_of(graph.type(output).shape);
      operands.dtype = graph.type(output).dtype;
      values[output.id] = kernel_for(node)(operands);
      ++operands.output;
    }
  }
  return values;
}

}  // namespace dagweft::reference
