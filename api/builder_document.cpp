// From a ModelBuilder to a Document, and back.

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/model_builder.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/passes/objectives.hpp>

namespace dagweft {
namespace {

constexpr TensorKind declared_kinds[] = {TensorKind::input, TensorKind::parameter,
                                         TensorKind::constant};

bool needs_several_inputs(const Json& node, const Json& block) {
  if (block.is_object()) return items_of(block["inputs"]).size() > 1;
  const OpDef* op = node["op"].is_text() ? find_op(node["op"].text()) : nullptr;
  if (!op || op->inputs.empty()) return true;
  return op->inputs[0].ends_with("...") || (op->inputs.size() > 1 && !op->inputs[1].ends_with('?'));
}

bool is_loss(const Json& node) {
  const OpDef* op = node["op"].is_text() ? find_op(node["op"].text()) : nullptr;
  return op && std::ranges::count(op->inputs, "target") > 0;
}

}  // namespace

std::string_view section_key(TensorKind kind) {
  if (kind == TensorKind::input) return "inputs";
  return kind == TensorKind::parameter ? "parameters" : "constants";
}

ModelBuilder::ModelBuilder(const Document& document)
    : directory_(document.directory), refers_by_name_(true) {
  const Network network = build_network(document);
  settings_ = self_contained(document).root.object();
  for (const TensorKind kind : declared_kinds) {
    for (const Member& declared : members_of(settings_[section_key(kind)])) {
      push({kind, declared.key, declared.value}, 0);
    }
    settings_.erase(section_key(kind));
  }
  // Default names are written out, or adding a node could shift them.
  DefaultNames defaults;
  for (const Json& written : settings_["nodes"].list()) {
    const std::string name = defaults.name_of(written);
    Json node = Object{{"name", written_at(name, written.span)}};
    node.span = written.span;
    for (const Member& member : written.object()) {
      if (!member.value.is_null()) node.object().set(member.key, member.value);
    }
    push({TensorKind::computed, name, std::move(node)}, nodes_.size());
  }
  settings_.erase("nodes");
  settings_.erase("$schema");
  Json::List outputs;
  for (const Output& output : network.graph.outputs) outputs.emplace_back(output.name);
  set_at(settings_, "outputs", std::move(outputs), Span(settings_["outputs"].span));
}

Json::List ModelBuilder::outputs() const {
  if (settings_["outputs"].is_list()) return settings_["outputs"].list();
  std::vector<bool> is_read(items_.size());
  const auto read = [&](const Json& reference) {
    const std::optional<Slot> slot = reference.is_text() ? find(reference.text()) : std::nullopt;
    if (slot) is_read[slot->item] = true;
  };
  const Json& loss = settings_["train"]["loss"];
  read(loss);
  for (const Member& entry : members_of(settings_["train"]["losses"])) read(entry.value["loss"]);
  Json::List predictions;
  for (size_t position = 0; position < nodes_.size(); ++position) {
    const Json& node = items_[nodes_[position]].written;
    if (node["inputs"].is_null() && position > 0) is_read[nodes_[position - 1]] = true;
    std::ranges::for_each(items_of(node["inputs"]), read);
    std::ranges::for_each(items_of(node["after"]), read);
    if (!is_loss(node) || items_of(node["inputs"]).empty()) continue;
    const Json& compared = items_of(node["inputs"])[0];
    if (compared.is_text() && std::ranges::count(predictions, compared) == 0)
      predictions.push_back(compared);
  }
  Json::List unread;
  for (const size_t node : nodes_) {
    if (!is_read[node]) unread.push_back(items_[node].written["name"]);
  }
  if (!unread.empty() || !names_a_loss(members_of(settings_["train"]))) return unread;
  return predictions.empty() && loss.is_text() ? Json::List(1, loss) : predictions;
}

std::vector<Json> ModelBuilder::undeclared_inputs() const {
  std::vector<Json> names;
  for (const size_t node : nodes_) {
    if (items_[node].written["inputs"].is_null() && node != nodes_[0]) continue;
    for (const Json& input : inputs_of(node)) {
      const bool is_name = input.is_text() && !input.text().starts_with('$') &&
                           with_infinity(input).is_text() && name_fault(input.text()).empty();
      if (is_name && !find(input.text()) && std::ranges::count(names, input) == 0)
        names.push_back(input);
    }
  }
  return names;
}

/// A join becomes nodes of its own, named after the node that it feeds.
void ModelBuilder::append_node(Json::List& nodes, const Item& node) const {
  const std::span<const Json> parents = items_of(node.written["inputs"]);
  if (!node.is_wired || parents.size() < 2) return nodes.push_back(node.written);
  const Span& span = parents.back().span;
  if (!node.join && !needs_several_inputs(node.written, block_of(by_name_.at(node.name)))) {
    throw Error(Code::usage,
                fmt::format("`{}` has {} parents, and nothing says how they are joined", node.name,
                            parents.size()),
                span, "call `join` with `Join::concat(dim)`, `Join::add()` or `Join::separate()`");
  }
  if (!node.join || node.join->kind == Join::Kind::separate) return nodes.push_back(node.written);

  const auto add_join = [&](const std::string& name, std::string_view op, Json::List inputs) {
    nodes.push_back(
        written_at(Object{{"name", name}, {"op", op}, {"inputs", std::move(inputs)}}, span));
    return written_at(name, span);
  };
  Json joined = parents[0];
  if (node.join->kind == Join::Kind::concat) {
    joined = add_join(node.name + ".join", "concat", {parents.begin(), parents.end()});
    set_at(nodes.back().object(), "dim", node.join->dim, span);
  } else {
    for (size_t index = 1; index < parents.size(); ++index) {
      const std::string number = index + 1 < parents.size() ? fmt::format(".{}", index) : "";
      joined = add_join(node.name + ".join" + number, "add", {joined, parents[index]});
    }
  }
  nodes.push_back(node.written);
  set_at(nodes.back().object(), "inputs", Json::List(1, joined), span);
}

Document ModelBuilder::document() const {
  Object sections = settings_;
  sections.set("version", model_version);
  for (const TensorKind kind : declared_kinds) {
    std::vector<Member> declared;
    for (const Item& item : items_) {
      if (item.kind == kind) declared.push_back({item.name, item.written, item.written.span});
    }
    if (is_block && kind == TensorKind::input) {
      for (const Json& name : undeclared_inputs())
        declared.push_back({name.text(), Object(), name.span});
    }
    if (!declared.empty()) sections.set(section_key(kind), Object(std::move(declared)));
  }
  Json::List nodes;
  nodes.reserve(nodes_.size());
  for (const size_t node : nodes_) append_node(nodes, items_[node]);
  sections.set("nodes", std::move(nodes));
  if (Json::List listed = outputs(); !listed.empty()) sections.set("outputs", std::move(listed));

  std::vector<Member> ordered;
  for (const Field& field : model_fields()) {
    if (Member* section = sections.find(field.name)) ordered.push_back(std::move(*section));
  }
  return {Object(std::move(ordered)), directory_};
}

ModelBuilder ModelBuilder::pruned() const {
  std::vector<bool> is_needed(items_.size());
  const Json::List outputs = this->outputs();
  Json::List pending = outputs;
  while (!pending.empty()) {
    const Json reference = std::move(pending.back());
    pending.pop_back();
    if (!reference.is_text()) continue;
    std::optional<Slot> slot = find(reference.text());
    // What is shared may lie inside a block.
    const size_t dot = reference.text().rfind('.');
    if (!slot && dot != std::string::npos) pending.emplace_back(reference.text().substr(0, dot));
    if (!slot || is_needed[slot->item]) continue;
    is_needed[slot->item] = true;
    const Json& written = items_[slot->item].written;
    std::ranges::move(inputs_of(slot->item), std::back_inserter(pending));
    std::ranges::copy(items_of(written["after"]), std::back_inserter(pending));
    pending.push_back(written["share"]);
  }

  ModelBuilder kept;
  kept.refers_by_name_ = true;
  kept.settings_ = settings_;
  kept.settings_.erase("train");
  kept.settings_.erase("data");
  kept.settings_.set("outputs", outputs);
  for (size_t index = 0; index < items_.size(); ++index) {
    if (is_needed[index] && items_[index].kind != TensorKind::computed) kept.push(items_[index], 0);
  }
  for (const size_t node : nodes_) {
    if (!is_needed[node]) continue;
    Item& copy = kept.items_[kept.push(items_[node], kept.nodes_.size())];
    copy.written.object().set("inputs", inputs_of(node)).span = copy.written.span;
  }
  kept.shape_epoch_ = shape_epoch_ + 1;
  return kept;
}

}  // namespace dagweft
