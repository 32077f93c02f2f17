#include <dagweft/ir/passes/optimizer_choice.hpp>

#include <algorithm>
#include <ranges>
#include <set>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/passes/update.hpp>

namespace dagweft {
namespace {

/// Filters count as a matrix with a row for each, as Muon flattens them.
bool is_matrix(const TensorType& type) {
  return type.rank() >= 2 && type.shape[0].size > 1 && type.elements() > type.shape[0].size;
}

/// Whether the node multiplies by that input, and the input is a weight. What a layer does with its
/// own weights may be hidden behind views, so all its matrices count but tables and scales.
bool applies_matrix(const Graph& graph, const Node& node, Value input) {
  const Node& source = graph.producer(input);
  if (!source.is(OpId::variable) || !is_matrix(graph.type(input))) return false;
  if (node.is(OpId::dense)) return input == node.inputs[1];
  const Origin* owner = source.provenance.origin.get();
  return owner && owner->def && !owner->traits().normalization && !node.is(OpId::lookup);
}

/// The matrices that Muon is made for: those of hidden layers, so neither embeddings nor the last
/// layers before the loss.
std::vector<bool> hidden_matrices(const Graph& graph, Value loss) {
  const std::vector<bool> live = live_nodes(graph, {loss});
  const auto is_live = [&](const Node& node) { return live[graph.position(node.outputs[0])]; };
  std::set<const Origin*> layers;
  for (const Node& node : graph.nodes() | std::views::filter(is_live)) {
    const auto is_applied = [&](Value input) { return applies_matrix(graph, node, input); };
    if (std::ranges::any_of(node.inputs, is_applied)) layers.insert(node.provenance.origin.get());
  }

  std::vector<bool> feeds_layer(graph.nodes().size());
  std::vector<bool> hidden(graph.value_count());
  std::vector<Value> tables;
  for (const Node& node : graph.nodes() | std::views::reverse | std::views::filter(is_live)) {
    const bool is_hidden = feeds_layer[graph.position(node.outputs[0])];
    const Origin* origin = node.provenance.origin.get();
    for (const Value input : node.inputs) {
      const bool enters_layer =
          layers.contains(origin) && graph.producer(input).provenance.origin.get() != origin;
      if (is_hidden || enters_layer) feeds_layer[graph.position(input)] = true;
      if (is_hidden && applies_matrix(graph, node, input)) hidden[input.id] = true;
    }
    if (node.is(OpId::lookup)) tables.push_back(node.inputs[0]);
  }
  for (const Value table : tables) hidden[table.id] = false;
  return hidden;
}

/// Muon's usual rates, such as 0.02, would be far too high for AdamW.
double adamw_rate_beside(const Json& muon, double usual) {
  if (muon["adamw_lr"].is_number()) return muon["adamw_lr"].number();
  const double rate = muon["lr"].number();
  return muon["adjust_lr_fn"].text() == "match_rms_adamw" ? rate : std::min(rate, usual);
}

}  // namespace

OptimizerChoice::OptimizerChoice(const Graph& graph, Value loss, const Object& train)
    : graph_(graph), train_(train) {
  if (train["optimizer"]["type"] == Json("muon")) is_hidden_matrix_ = hidden_matrices(graph, loss);
}

std::vector<const Object*> OptimizerChoice::groups_of(const Node& parameter) const {
  const bool suits_muon = is_matrix(graph_.type(parameter.outputs[0]));
  std::vector<const Object*> groups;
  if (!train_["groups"].is_object()) return groups;
  for (const Member& group : train_["groups"].object()) {
    // A group that gives a layer to Muon means its matrices, and not its biases.
    if (group.value["type"] == Json("muon") && !suits_muon) continue;
    if (group_matches(group.key, parameter.name())) groups.push_back(&group.value.object());
  }
  return groups;
}

std::string OptimizerChoice::type_for(const Node& parameter) const {
  std::string type = train_["optimizer"]["type"].text();
  if (type == "muon" && !is_hidden_matrix_[parameter.outputs[0].id]) type = "adamw";
  for (const Object* group : groups_of(parameter)) {
    if ((*group)["type"].is_text()) type = (*group)["type"].text();
  }
  return type;
}

Object OptimizerChoice::base_settings(const std::string& type) const {
  const Json& main = train_["optimizer"];
  if (main["type"].text() == type) return main.object();
  Object settings = with_defaults({}, graph_op(parse_op_id(type)).attributes);
  settings.set("type", type);
  if (main["type"].text() == "muon" && type == "adamw") {
    settings.set("lr", adamw_rate_beside(main, settings["lr"].number()));
    settings.set("weight_decay", main["weight_decay"]);
  }
  return settings;
}

Object OptimizerChoice::settings_for(const Node& parameter) const {
  const std::string type = type_for(parameter);
  Object settings = base_settings(type);
  for (const Object* group : groups_of(parameter)) {
    if ((*group)["type"].is_text() && (*group)["type"].text() != type) continue;
    for (const Member& setting : *group) {
      if (settings.find(setting.key)) settings.set(setting.key, setting.value);
    }
  }
  return settings;
}

double OptimizerChoice::lasso_for(const Node& parameter) const {
  double lasso = 0;
  for (const Object* group : groups_of(parameter)) {
    if ((*group)["lasso"].is_number()) lasso = (*group)["lasso"].number();
  }
  return lasso;
}

}  // namespace dagweft
