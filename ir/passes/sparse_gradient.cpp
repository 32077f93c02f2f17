#include <dagweft/ir/passes/sparse_gradient.hpp>

#include <algorithm>
#include <map>
#include <ranges>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/prims.hpp>
#include <dagweft/ir/sym_int.hpp>

namespace dagweft {
namespace {

/// The nodes whose sum the gradient is.
std::vector<const Node*> summands_of(Expr gradient) {
  std::vector<const Node*> summands;
  for (std::vector open = {gradient.value}; !open.empty();) {
    const Node& node = gradient.graph->producer(open.back());
    open.pop_back();
    if (node.is(OpId::add)) {
      open.insert(open.end(), node.inputs.begin(), node.inputs.end());
    } else {
      summands.push_back(&node);
    }
  }
  return summands;
}

/// The indices of a `lookup_backward`, with -1 in place of `padding_idx`.
Expr learning_indices(Graph& graph, const Node& part) {
  const Expr indices{&graph, part.inputs[1]};
  const int64_t frozen = attr::LookupBackward(part).frozen_row();
  if (frozen < 0) return indices;
  const TensorType index{.dtype = DType::int32};
  const Expr is_frozen = emit(OpId::eq, {indices, full(graph, index, static_cast<double>(frozen))});
  return where(is_frozen, full(graph, index, -1), indices);
}

}  // namespace

bool is_sparse(Expr gradient) {
  return std::ranges::all_of(summands_of(gradient), [](const Node* node) {
    return node->is(OpId::lookup_backward) && attr::LookupBackward(*node).sparse();
  });
}

int64_t most_rows_named(Expr gradient, int64_t batch_size, int64_t batches) {
  const int64_t all = gradient.dim(0).size;
  int64_t in_batch = 0;
  for (const Node* part : summands_of(gradient)) {
    const SymInt count = product(gradient.graph->type(part->inputs[1]).shape).formula();
    const std::optional<int64_t> most = count.at({{std::string(batch_name), batch_size}});
    if (!most || !count.is_nondecreasing()) return all;
    in_batch += *most;
  }
  return std::min(all, product(Sizes{in_batch, batches}));
}

SparseGradient coalesced(Expr gradient, Expr more_rows) {
  Graph& graph = *gradient.graph;
  Exprs indices;
  Exprs values;
  for (const Node* part : summands_of(gradient)) {
    const Dim count = product(graph.type(part->inputs[1]).shape);
    indices.push_back(
        emit(prim::AllGather{.shape = Shape{count}}, {learning_indices(graph, *part)}));
    values.push_back(emit(prim::AllGather{.shape = Shape{count, gradient.dim(1)}},
                          {Expr{&graph, part->inputs[0]}}));
  }
  if (more_rows) indices.push_back(more_rows);
  const int64_t count = gradient.dim(0).size;
  const Exprs slots = emit_all(
      graph, prim::Coalesce{.count = count, .slots = more_rows ? more_rows.dim(0).size : count},
      {concat(indices, 0)});
  return {slots[0], emit(OpId::sum_rows, {concat(values, 0), slots[1], slots[2]})};
}

std::vector<SparseTable> sparse_tables(const Graph& forward, Value loss) {
  const auto is_sparse_lookup = [](const Node& node) {
    return node.is(OpId::lookup) && attr::Lookup(node).sparse();
  };
  if (std::ranges::none_of(forward.nodes(), is_sparse_lookup)) return {};
  const std::vector<bool> live = live_nodes(forward, {loss});
  std::map<Value, SparseTable> read;
  for (const Node& node : forward.nodes()) {
    if (!live[forward.position(node.outputs[0])]) continue;
    if (node.is(OpId::detach) || node.op->traits.no_gradient) continue;
    for (const Value input : node.inputs) {
      const Node& source = forward.producer(input);
      if (!source.is(OpId::variable) || !attr::Variable(source).trainable()) continue;
      SparseTable& table = read.try_emplace(input, SparseTable{&source, nullptr}).first->second;
      (is_sparse_lookup(node) ? table.lookup : table.dense_reader) = &node;
    }
  }
  std::vector<SparseTable> tables;
  for (const SparseTable& table : read | std::views::values) {
    if (table.lookup) tables.push_back(table);
  }
  return tables;
}

}  // namespace dagweft
