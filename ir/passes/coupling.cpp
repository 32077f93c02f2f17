#include <dagweft/ir/passes/coupling.hpp>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

bool is_batch_dim(const Dim& dim) { return dim.depends_on(batch_name); }

/// A bias would be added once for each part of the batch.
bool adds_up_samples(const Node& node) {
  const bool has_bias = node.is(OpId::dense) && node.inputs.size() > 2;
  return node.op->traits.sums_over_batch && !has_bias;
}

bool takes_batch_anywhere(const Node& node) {
  return node.op->traits.any_batch_axis || node.op->traits.elementwise || node.inputs.empty();
}

/// The product of the axes before the batch's.
std::optional<int64_t> rows_before_batch(const Shape& shape) {
  const std::optional<int64_t> axis = batch_axis(shape);
  if (!axis) return std::nullopt;
  return product(std::span(shape).first(*axis)).size;
}

/// Whether the node leaves each sample a stretch of its own along the batch axis, in their order.
bool keeps_samples_apart(const Call& call, const std::vector<const Shape*>& shapes) {
  const Node& node = call.node;
  if (takes_batch_anywhere(node)) return true;
  if (node.is(OpId::positions)) return false;
  if (node.is(OpId::custom_call)) return attr::CustomCall(node).per_sample();
  if (node.is(OpId::lookup)) return !call.input().depends_on(batch_name);
  if (node.is(OpId::reshape)) {
    return rows_before_batch(call.shape()) == rows_before_batch(call.output().shape);
  }
  // Any op that works along some axes names them in one of these two attributes.
  if (node.attributes["dims"].is_list()) {
    const std::optional<int64_t> axis = batch_axis(call.shape());
    return axis && std::ranges::count(node.attributes["dims"].integers(), *axis) == 0;
  }
  if (node.attributes["dim"].is_integer()) {
    const int64_t along = resolve_axis(node.attributes["dim"].integer(), call.shape());
    return std::ranges::none_of(shapes, [&](const Shape* shape) {
      return shape->size() == call.shape().size() && batch_axis(*shape) == along;
    });
  }
  return std::ranges::all_of(shapes, [](const Shape* shape) { return batch_axis(*shape) == 0; });
}

}  // namespace

std::optional<int64_t> batch_axis(const Shape& shape) {
  const auto found = std::ranges::find_if(shape, is_batch_dim);
  return found == shape.end() ? std::nullopt : std::optional(found - shape.begin());
}

Coupling coupling_of(const Graph& graph, const Node& node, int64_t batch_rows) {
  std::vector<const Shape*> shapes;
  for (const std::vector<Value>* values : {&node.inputs, &node.outputs}) {
    for (const Value value : *values) {
      const Shape& shape = graph.type(value).shape;
      const std::optional<int64_t> axis = batch_axis(shape);
      if (!axis) continue;
      const bool divides = shape[*axis].size % batch_rows == 0;
      if (!divides || std::ranges::count_if(shape, is_batch_dim) > 1) return Coupling::other;
      shapes.push_back(&shape);
    }
  }
  if (shapes.empty()) return Coupling::none;
  if (!keeps_samples_apart({graph, node}, shapes)) return Coupling::other;
  const auto has_batch = [&](Value value) { return graph.type(value).depends_on(batch_name); };
  if (std::ranges::all_of(node.outputs, has_batch)) return Coupling::none;
  if (node.is(OpId::amax)) return Coupling::max;
  if (node.is(OpId::moments)) return Coupling::moments;
  return adds_up_samples(node) ? Coupling::sum : Coupling::other;
}

}  // namespace dagweft
