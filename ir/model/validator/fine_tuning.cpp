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
  const auto is_training = [&](const std::string& path) {
    return mode == Mode::training && !outline.parts[*outline.by_path.find(path)].eval;
  };
  network.graph = run_pipeline("fine_tuning", std::move(network.graph),
                               {lora(network.train, is_training, moved)});
  if (network.loss) network.loss->value = moved[network.loss->value.id];
  for (Output& loss : network.losses) loss.value = moved[loss.value.id];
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

void check_weights_of(const Outline& outline, const Network& network, Reporter& reporter) {
  const Json& sources = network.train["weights_of"];
  reporter.within.reset();
  reporter.require_object(sources, "weights_of", R"({"teacher": "runs/teacher"})");
  if (members_of(sources).empty()) return;
  std::set<std::string_view> holders;
  for (size_t index = 0; index < outline.parts.size(); ++index) {
    const bool has_weights = !outline.parts[index].variables.empty();
    for (std::optional part = index; has_weights && part; part = outline.parts[*part].parent) {
      const LayerInstance::Kind kind = outline.parts[*part].kind;
      if (kind != LayerInstance::Kind::parameter && kind != LayerInstance::Kind::constant)
        holders.insert(outline.path(*part));
    }
  }
  for (const Member& source : members_of(sources)) {
    if (!holders.contains(source.key)) {
      reporter.error(Code::train_settings,
                     fmt::format("there is no node `{}` with weights of its own", source.key),
                     source.key_span, suggest(source.key, {holders.begin(), holders.end()}));
    } else if (!source.value.is_text() || source.value.text().empty()) {
      reporter.error(Code::train_settings,
                     fmt::format("this must be the path of a run or of safetensors, not {}",
                                 describe(source.value)),
                     source.value.span);
    }
  }
}

}  // namespace dagweft::validator
