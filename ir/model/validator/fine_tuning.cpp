// `train.freeze` and `train.lora`.

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/model/validator/outline.hpp>
#include <dagweft/ir/passes/lora.hpp>
#include <dagweft/ir/passes/update.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft::validator {
namespace {

/// Reports each of the patterns that names none of the paths. `what` says what those are.
void require_matches(const Json& patterns, const std::vector<std::string>& paths,
                     std::string_view what, Reporter& reporter) {
  for (const Json& pattern : items_of(patterns)) {
    const auto is_named = [&](const std::string& path) {
      return group_matches(pattern.text(), path);
    };
    if (std::ranges::any_of(paths, is_named)) continue;
    const auto ends_so = [&](const std::string& path) {
      return group_matches("*." + pattern.text(), path);
    };
    Diagnostic fault =
        suggesting({.message = fmt::format("`{}` matches no {}", pattern.text(), what),
                    .span = pattern.span,
                    .code = Code::train_settings},
                   pattern.text(), {paths.begin(), paths.end()});
    if (std::ranges::any_of(paths, ends_so)) {
      fault.help = fmt::format("write `*.{}` for that name in any block", pattern.text());
      fault.fixes = replacing(pattern, "*." + pattern.text());
    }
    reporter.add(std::move(fault));
  }
}

void check_patterns(const Network& network, Reporter& reporter) {
  const Json everything = Json::List{"*"};
  std::vector<std::string> weights;
  std::vector<std::string> layers;
  for (const Node& node : network.graph.nodes()) {
    if (node.is(OpId::variable)) weights.push_back(node.name());
    if (is_lora_target(node, everything)) layers.push_back(node.provenance.origin->path);
  }
  require_matches(network.train["freeze"], weights, "weight", reporter);
  require_matches(network.train["lora"]["modules_to_save"], weights, "weight", reporter);
  require_matches(network.train["lora"]["nodes"], layers, "`linear` layer", reporter);
}

/// An adapter could not be merged into a weight that another node reads too.
void require_own_weights(const Network& network, Reporter& reporter) {
  const Json& patterns = network.train["lora"]["nodes"];
  const Graph& graph = network.graph;
  std::vector<int> readers(graph.value_count());
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.inputs) ++readers[input.id];
  }
  for (const Node& node : graph.nodes()) {
    if (!is_lora_target(node, patterns)) continue;
    const Node& weight = graph.producer(node.inputs[1]);
    const bool is_own =
        weight.provenance.origin == node.provenance.origin && weight.is(OpId::variable);
    if (is_own && readers[node.inputs[1].id] == 1) continue;
    reporter.error(Code::train_settings,
                   fmt::format("`{}` shares its weight, so it cannot have an adapter",
                               node.provenance.origin->path),
                   patterns.span, "name the other layers only");
  }
}

void insert_adapters(Outline& outline, Mode mode, Network& network) {
  std::vector<Value> moved;
  network.graph = run_pipeline("fine_tuning", std::move(network.graph),
                               {lora(network.train, mode == Mode::training, moved)});
  if (network.loss) network.loss->value = moved[network.loss->value.id];
  for (LayerInstance& part : outline.parts) {
    for (Value& value : part.outputs) value = moved[value.id];
    for (Value& value : part.variables) value = moved[value.id];
  }
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    if (!is_adapter_weight(variable->name())) continue;
    const size_t layer = *outline.by_path.find(variable->provenance.origin->path);
    outline.parts[layer].variables.push_back(variable->outputs[0]);
  }
}

/// For summaries and drawings: a part is frozen if it holds weights, and none of them learns.
void mark_frozen_parts(Outline& outline, const Network& network) {
  std::vector<bool> has_weights(outline.parts.size());
  std::vector<bool> learns(outline.parts.size());
  for (size_t index = outline.parts.size(); index-- > 0;) {
    LayerInstance& part = outline.parts[index];
    for (const Value value : outline.parts[part.shares.value_or(index)].variables) {
      const attr::Variable variable(network.graph.producer(value));
      if (variable.role() == attr::Role::parameter) has_weights[index] = true;
      if (variable.trainable()) learns[index] = true;
    }
    part.frozen |= has_weights[index] && !learns[index];
    if (part.parent && has_weights[index]) has_weights[*part.parent] = true;
    if (part.parent && learns[index]) learns[*part.parent] = true;
  }
}

}  // namespace

bool is_frozen_by(const Object& train, const std::string& weight) {
  if (any_matches(train["freeze"], weight)) return true;
  const Json& lora = train["lora"];
  return !lora.is_null() && !any_matches(lora["modules_to_save"], weight) &&
         !any_matches(train["fresh"], weight);
}

void apply_fine_tuning(Outline& outline, Mode mode, Network& network, Reporter& reporter) {
  if (network.train["freeze"].is_null() && network.train["lora"].is_null()) return;
  reporter.within.reset();
  check_patterns(network, reporter);
  require_own_weights(network, reporter);
  if (has_errors(reporter.sorted())) return;
  if (!network.train["lora"].is_null()) insert_adapters(outline, mode, network);
  mark_frozen_parts(outline, network);
}

}  // namespace dagweft::validator
