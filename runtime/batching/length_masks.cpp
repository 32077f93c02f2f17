#include <dagweft/runtime/batching/length_masks.hpp>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/sym_int.hpp>

namespace dagweft {
namespace {

/// Appends the loss's nodes again, from the first sum that takes in padding.
class LossMasker {
 public:
  LossMasker(Graph& graph, LengthMasks& masks) : graph_(graph), masks_(masks) {}

  void visit(const Node& original) {
    Node node = original;
    for (Value& input : node.inputs) input = replacement_of(input);
    graph_.provenance = node.provenance;
    if (const Expr mask = mask_for_sum(node)) {
      const Expr x{&graph_, node.inputs[0]};
      const Expr total = emit(OpId::sum, {where(mask, x, 0)}, node.attributes);
      const Expr ones = expand(cast(mask, DType::float32), x.shape());
      counts_[total.value] = emit(OpId::sum, {ones}, node.attributes);
      replacements_[original.outputs[0]] = total.value;
    } else if (is_mean(node)) {
      const Expr count = emit(OpId::maximum, {counts_.at(node.inputs[0]), scalar(graph_, 1e-30)});
      replacements_[original.outputs[0]] = (Expr{&graph_, node.inputs[0]} / count).value;
    } else if (node.inputs != original.inputs) {
      const Node& copy = graph_.append(std::move(node));
      for (size_t index = 0; index < copy.outputs.size(); ++index) {
        replacements_[original.outputs[index]] = copy.outputs[index];
      }
    }
  }

  Value replacement_of(Value value) const {
    const auto found = replacements_.find(value);
    return found == replacements_.end() ? value : found->second;
  }

 private:
  Expr mask_for_sum(const Node& node) {
    if (!node.is(OpId::sum)) return {};
    const TensorType& result = graph_.type(node.outputs[0]);
    const auto is_ragged = [&](const Dim& dim) { return depends_on_any(dim, masks_.dimensions()); };
    if (result.depends_on(batch_name) || std::ranges::any_of(result.shape, is_ragged)) return {};
    return masks_.of(graph_.type(node.inputs[0]).shape);
  }

  bool is_mean(const Node& node) const {
    if (!node.is(OpId::mul) || !counts_.contains(node.inputs[0])) return false;
    const Node& factor = graph_.producer(node.inputs[1]);
    const std::optional<Shape> ratio =
        factor.is(OpId::full) ? attr::Full(factor).ratio() : std::nullopt;
    return ratio && ratio->front().is_one() && depends_on_any(ratio->back(), masks_.dimensions());
  }

  Graph& graph_;
  LengthMasks& masks_;
  std::map<Value, Value> replacements_;
  std::map<Value, Expr> counts_;  ///< Of the real elements in each masked sum.
};

}  // namespace

bool depends_on_any(const Dim& dim, const DimensionNames& dimensions) {
  return !dim.fixed() && std::ranges::any_of(dimensions, [&](const std::string& name) {
    return dim.depends_on(name);
  });
}

Expr LengthMasks::of(const Shape& shape) {
  Expr all;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (const std::string& dimension : dimensions_) {
      const Expr mask = shape[axis].depends_on(dimension) ? along(shape, axis, dimension) : Expr();
      if (mask) all = all ? where(all, mask, all) : mask;
    }
  }
  return all;
}

Expr LengthMasks::filled(Expr x, double value) {
  const Expr mask = of(x.shape());
  return mask ? where(mask, x, value) : x;
}

Expr LengthMasks::along(const Shape& shape, size_t axis, const std::string& dimension) {
  const Dim batch(batch_size_of(graph_), batch_name);
  const bool holds_batch = shape[axis].is_multiple_of(batch_name);
  const Dim steps = holds_batch ? shape[axis] / batch : shape[axis];
  const SymInt offset = steps.formula() - SymInt::named(dimension);
  const size_t batch_axis = holds_batch ? axis : std::ranges::find(shape, batch) - shape.begin();
  if (!offset.fixed() || batch_axis == shape.size()) return {};

  Expr ends = unsqueeze(lengths(dimension, batch), 1);
  if (offset.value() != 0) {
    ends = ends + full(graph_, {.dtype = DType::int32}, static_cast<double>(offset.value()));
  }
  const Expr mask = emit(OpId::lt, {positions(graph_, steps), ends});
  Shape spread(shape.size());
  spread[batch_axis] = batch;
  spread[axis] = shape[axis];
  const bool is_time_first = holds_batch ? merges_time_first() : batch_axis > axis;
  return reshape(is_time_first ? permute(mask, {1, 0}) : mask, spread);
}

bool LengthMasks::merges_time_first() const {
  return std::ranges::any_of(graph_.nodes_of(OpId::reshape), [&](const Node* node) {
    const Shape& from = graph_.type(node->inputs[0]).shape;
    const Shape& to = graph_.type(node->outputs[0]).shape;
    const auto is_ragged = [&](const Dim& dim) { return depends_on_any(dim, dimensions_); };
    const auto is_merged = [&](const Dim& dim) {
      return is_ragged(dim) && dim.depends_on(batch_name);
    };
    return std::ranges::any_of(to, is_merged) && std::ranges::none_of(from, is_merged) &&
           std::ranges::find_if(from, is_ragged) < std::ranges::find(from, batch_name, &Dim::name);
  });
}

Expr LengthMasks::lengths(const std::string& dimension, const Dim& batch) {
  Expr& made = lengths_[dimension];
  if (!made) made = input(graph_, length_input(dimension), {{batch}, DType::int32});
  return made;
}

void mask_loss(Network& network, LengthMasks& masks) {
  if (masks.dimensions().empty() || !network.loss) return;
  Graph& graph = network.graph;
  const std::vector<bool> is_live = live_nodes(graph, {network.loss->value});
  LossMasker masker(graph, masks);
  for (size_t position = 0; position < is_live.size(); ++position) {
    if (is_live[position]) masker.visit(graph.nodes()[position]);
  }
  network.loss->value = masker.replacement_of(network.loss->value);
  for (Output& loss : network.losses) loss.value = masker.replacement_of(loss.value);
}

}  // namespace dagweft
