#include <dagweft/data/input_uses.hpp>

#include <algorithm>
#include <ranges>
#include <set>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

/// A named dimension may have a stand-in size, and a limit that equals it may be no more real.
bool may_be_stand_in(const Graph& graph, const Node& node, const IndexRange& range) {
  const auto is_suspect = [&](const Dim& dim) {
    return dim.size == range.count && !dim.fixed() && dim.name() != batch_name;
  };
  // Only a loss ignores a label, and its classes are the last axis of its scores.
  if (range.ignored) return is_suspect(graph.type(node.inputs[0]).shape.back());
  return std::ranges::any_of(node.inputs, [&](Value input) {
    return std::ranges::any_of(graph.type(input).shape, is_suspect);
  });
}

/// The N of `where(labels != N, labels, ...)`, which is how a loss passes over some labels.
std::optional<int64_t> ignored_label(const Graph& graph, const Node& node) {
  if (!node.is(OpId::where)) return std::nullopt;
  const Node& test = graph.producer(node.inputs[0]);
  if (!test.is(OpId::ne) || test.inputs[0] != node.inputs[1]) return std::nullopt;
  const Node& label = graph.producer(test.inputs[1]);
  if (!label.is(OpId::full)) return std::nullopt;
  return static_cast<int64_t>(attr::Full(label).value());
}

/// Follows a limit back to the inputs whose elements it constrains. Where the way is unclear, the
/// limit is left to the backend, which knows no file or row.
void trace_limit(const Graph& graph, Value indices, IndexLimit limit,
                 std::map<size_t, InputSpec>& specs) {
  std::set<Value> seen;
  for (std::vector<Value> pending = {indices}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    const Node& node = graph.producer(value);
    if (node.is(OpId::input) && specs.contains(graph.position(value))) {
      specs[graph.position(value)].limits.push_back(limit);
    } else if (const auto ignored = ignored_label(graph, node)) {
      limit.ignored = ignored;
      pending.push_back(node.inputs[1]);
    } else if (node.is(OpId::slice)) {
      const auto input = specs.find(graph.position(node.inputs[0]));
      const TensorType& type = graph.type(node.inputs[0]);
      const bool on_last_axis = (attr::Slice(node).dim() + 1) % type.rank() == 0;
      if (input == specs.end() || type.rank() < 2 || !on_last_axis) continue;
      if (!type.shape.back().fixed() || attr::Slice(node).step() != 1) continue;
      IndexLimit& partial = input->second.limits.emplace_back(limit);
      partial.first = attr::Slice(node).start().size;
      partial.end = attr::Slice(node).end().size;
    } else if (node.op->traits.view && !node.op->indices) {
      for (const Value input : node.inputs) {
        if (graph.type(input).dtype == DType::int32) pending.push_back(input);
      }
    }
  }
}

std::string variable_name(const Graph& graph, Value value) {
  const Node& node = graph.producer(value);
  if (node.is(OpId::detach)) return variable_name(graph, node.inputs[0]);
  return node.is(OpId::variable) ? node.name() : "";
}

void study_nodes(const Graph& graph, const std::vector<bool>& running,
                 std::map<size_t, InputSpec>& specs) {
  for (size_t position = 0; position < running.size(); ++position) {
    const Node& node = graph.nodes()[position];
    if (!running[position]) continue;
    if (node.is(OpId::convolution)) {
      const auto input = specs.find(graph.position(node.inputs[0]));
      if (input != specs.end()) input->second.is_convolved = true;
    }
    const auto range = node.op->indices ? node.op->indices({graph, node}) : std::nullopt;
    if (range && !may_be_stand_in(graph, node, *range)) {
      IndexLimit limit{range->count, range->ignored};
      if (node.is(OpId::lookup)) limit.embedding = variable_name(graph, node.inputs[0]);
      trace_limit(graph, node.inputs[range->input], limit, specs);
    }
  }
}

/// Columns that number their categories apart, yet share an embedding, cannot add rows to it.
void forget_shared_embeddings(std::map<size_t, InputSpec>& specs) {
  std::map<std::string, int64_t> users;
  for (const InputSpec& spec : std::views::values(specs)) {
    for (const IndexLimit& limit : spec.limits) {
      users[limit.embedding] += limit.is_partial() ? limit.end - limit.first : 1;
    }
  }
  for (InputSpec& spec : std::views::values(specs)) {
    for (IndexLimit& limit : spec.limits) {
      if (users[limit.embedding] > 1) limit.embedding.clear();
    }
  }
}

Value operand_of(const Network& network, const LayerInstance::Link& link) {
  return network.parts[link.part].outputs[link.output];
}

void study_loss(const Network& network, const LayerInstance& part,
                std::map<size_t, InputSpec>& specs) {
  const Origin& loss = *part.origin;
  const bool takes_shares = loss.traits().loss == LossKind::binary ||
                            loss.is(OpId::cross_entropy) || loss.is(OpId::poisson_deviance) ||
                            loss.is(OpId::poisson_nll_loss) ||
                            (loss.is(OpId::kl_div) && !part.attributes["log_target"].boolean());
  if (!takes_shares || part.inputs.size() < 2 || !part.numbers.empty()) return;
  const std::string target = input_behind(network.graph, operand_of(network, part.inputs[1]));
  for (InputSpec& spec : std::views::values(specs)) {
    const bool has_indices = loss.is(OpId::cross_entropy) && spec.dtype != DType::float32;
    if (spec.name == target && !has_indices) spec.loss_of_shares = loss.def;
  }
}

/// Follows the numbers of a flat input to the `linear` layers that read them.
class LinearSearch {
 public:
  explicit LinearSearch(const Network& network) : network_(network) {
    for (const LayerInstance& part : network.parts) {
      if (part.kind != LayerInstance::Kind::op) continue;
      for (size_t place = 0; place < part.inputs.size(); ++place) {
        readers_[operand_of(network, part.inputs[place])].emplace_back(&part, place);
      }
    }
  }

  /// Empty if anything else reads them too.
  std::vector<LinearReader> from(Value input) const {
    std::vector<LinearReader> found;
    std::set<Value> seen;
    // Each value that holds them, with a reader that lacks only its weight.
    for (std::vector<std::pair<Value, LinearReader>> pending = {{input, {}}}; !pending.empty();) {
      const auto [value, way] = pending.back();
      pending.pop_back();
      if (network_.graph.type(value).rank() != 2 || !seen.insert(value).second) return {};
      if (!readers_.contains(value)) continue;
      for (const auto& [part, place] : readers_.at(value)) {
        const Origin& reader = *part->origin;
        if (reader.is(OpId::linear) && !part->shares &&
            part->attributes["fan_in_fan_out"] != Json(true)) {
          found.push_back({weight_of(*part), way.first, way.gate});
        } else if (reader.is(OpId::gate) && !part->shares && value == input) {
          pending.emplace_back(part->outputs[0], LinearReader{.gate = weight_of(*part)});
        } else if (reader.traits().keeps_columns) {
          pending.emplace_back(part->outputs[0], way);
        } else if (reader.is(OpId::concat) && part->attributes["dim"].integer() % 2 != 0) {
          pending.emplace_back(part->outputs[0], way).second.first += width_before(*part, place);
        } else {
          return {};
        }
      }
    }
    return found;
  }

 private:
  std::string weight_of(const LayerInstance& part) const {
    return variable_name(network_.graph, part.variables[0]);
  }

  int64_t width_before(const LayerInstance& concat, size_t place) const {
    int64_t width = 0;
    for (const LayerInstance::Link& link : concat.inputs | std::views::take(place)) {
      width += network_.graph.type(operand_of(network_, link)).shape.back().size;
    }
    return width;
  }

  const Network& network_;
  std::map<Value, std::vector<std::pair<const LayerInstance*, size_t>>> readers_;
};

}  // namespace

void study_uses(const Network& network, const std::vector<bool>& running,
                std::map<size_t, InputSpec>& specs) {
  const Graph& graph = network.graph;
  study_nodes(graph, running, specs);
  forget_shared_embeddings(specs);
  for (const LayerInstance& part : network.parts) {
    if (part.kind != LayerInstance::Kind::op || part.outputs.empty()) continue;
    if (running[graph.position(part.outputs[0])]) study_loss(network, part, specs);
  }
}

std::vector<LinearReader> linear_readers(const Network& network, const InputSpec& input) {
  if (input.dtype != DType::float32 || network.data["window"].is_object()) return {};
  for (const Node* node : network.graph.nodes_of(OpId::input)) {
    if (node->name() == input.name) return LinearSearch(network).from(node->outputs[0]);
  }
  return {};
}

}  // namespace dagweft
