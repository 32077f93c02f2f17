// What each item looks like, whichever picture it is in.

#include <dagweft/draw/scene.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/draw/captions.hpp>
#include <dagweft/ir/model/losses.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

constexpr size_t title_width = 32;
constexpr size_t detail_width = 34;

}  // namespace

Scene::Scene(const Network& model, const Overlay& additions)
    : network(model),
      overlay(additions),
      items(model),
      faults(find_faults(model)),
      last_readers(model.parts.size()),
      seconds_before_{0} {
  for (size_t item = 0; item < items.size(); ++item) {
    seconds_before_.push_back(seconds_before_.back() + marks(item).seconds);
    if (items[item].kind != BranchKind::leaf) continue;
    for (const LayerInstance::Link& link : items[item].part->inputs)
      last_readers[link.part][link.output] = item;
  }
  for (const Node& node : network.graph.nodes()) {
    computes_[node.provenance.origin.get()] |= !node.op->traits.view && !node.inputs.empty();
  }
  find_exits();
}

void Scene::find_exits() {
  std::map<Value, std::vector<LayerInstance::Link>> givers;
  for (const Output& output : network.graph.outputs) givers[output.value];
  for (size_t part = 0; part < network.parts.size(); ++part) {
    if (items[items.item_of(part)].kind != BranchKind::leaf) continue;
    const std::vector<Value>& outputs = network.parts[part].outputs;
    for (size_t output = 0; output < outputs.size(); ++output) {
      const auto found = givers.find(outputs[output]);
      if (found != givers.end()) found->second.push_back({part, output});
    }
  }
  for (const Output& output : network.graph.outputs) {
    // Several parts give one value if some only pass it on, as dropout does in inference.
    const std::vector<LayerInstance::Link>& links = givers[output.value];
    if (links.empty()) continue;
    LayerInstance::Link source = links[0];
    for (const LayerInstance::Link& link : links) {
      const std::string& path = network.parts[link.part].origin->path;
      if (path == output.name || path.starts_with(output.name + ".")) source = link;
    }
    exits.push_back({output.name, source});
    last_readers[source.part][source.output] = items.size();
  }
}

const Overlay::Marks& Scene::marks(size_t item) const {
  static const Overlay::Marks none;
  if (!items[item].part) return none;
  const auto found = overlay.parts.find(items[item].part - network.parts.data());
  return found == overlay.parts.end() ? none : found->second;
}

std::vector<Diagram::Row> Scene::rows(size_t item) const {
  std::vector<const Overlay::Work*> work;
  for (size_t inner = item; inner < items[item].end; ++inner) {
    for (const Overlay::Work& one : marks(inner).work) {
      if (inner == item || !one.is_mention) work.push_back(&one);
    }
  }
  return work_rows(work, items[item].kind != BranchKind::leaf);
}

std::string Scene::op_caption(size_t item) const {
  const Item& one = items[item];
  std::string op = one.part ? one.part->origin->op : "";
  if (one.kind != BranchKind::repeat) return op;
  return fmt::format("{}{}× {}", op, op.empty() ? "" : " ", items.members(item).size());
}

bool Scene::shares_weights(size_t item) const {
  // In a block that shares another's weights, every node has a counterpart there, even a node
  // without weights.
  const std::optional<size_t> owner = items[item].part->shares;
  return owner &&
         (items[items.item_of(*owner)].parameters > 0 || !network.parts[*owner].variables.empty());
}

std::string Scene::weights_caption(size_t item) const {
  const LayerInstance* part = items[item].part;
  if (items[item].parameters > 0) {
    return count_caption(items[item].parameters, "parameter") +
           (part && part->frozen ? ", frozen" : "");
  }
  if (!part || !shares_weights(item)) return "";
  return wrapped("weights of " + network.parts[*part->shares].origin->path, detail_width);
}

/// For a group that has no op to tell what it is: its ops, those with weights first.
std::string Scene::contents_caption(size_t item) const {
  Tallied ops;
  for (const bool has_weights : {true, false}) {
    for (size_t inner = item; inner < items[item].end; ++inner) {
      const Item& one = items[inner];
      const bool is_op = one.kind == BranchKind::leaf && one.nodes > 0;
      if (is_op && (one.parameters > 0) == has_weights) ops.add(one.part->origin->op);
    }
  }
  return listed(ops.counted(), detail_width, 2);
}

Diagram::Look Scene::look_of(size_t item) const {
  using Look = Diagram::Look;
  if (items[item].kind != BranchKind::leaf) return Look::block;
  const LayerInstance& part = *items[item].part;
  switch (part.kind) {
    case LayerInstance::Kind::input: return Look::terminal;
    case LayerInstance::Kind::parameter: return Look::parameter;
    case LayerInstance::Kind::constant: return Look::constant;
    case LayerInstance::Kind::block:
    case LayerInstance::Kind::repeat: return Look::block;
    case LayerInstance::Kind::op: break;
  }
  const bool is_loss = part.origin->traits().loss != LossKind::none;
  if (is_loss || std::ranges::count(losses_of(network), part.origin->path, &Output::name) > 0)
    return Look::loss;
  if (part.origin->traits().normalization) return Look::normalization;
  if (!part.variables.empty() || shares_weights(item)) return Look::layer;
  if (part.inputs.size() > 1) return Look::merge;
  // A layer with no nodes in this graph, such as dropout, does compute in training.
  const auto computes = computes_.find(part.origin.get());
  return computes == computes_.end() || computes->second ? Look::function : Look::rearrangement;
}

Diagram::Box Scene::box(size_t item) const {
  const Item& one = items[item];
  Diagram::Box box{.id = one.id,
                   .look = look_of(item),
                   .title = wrapped(one.title, title_width),
                   .rows = rows(item),
                   .frozen = one.part && one.part->frozen && one.parameters > 0};
  const bool is_declared = one.part && one.nodes == 0 && box.look != Diagram::Look::block;
  const std::string op = op_caption(item);
  if (!is_declared && !is_named_after(one.title, op)) box.subtitle = wrapped(op, title_width);
  if (!is_declared) {
    box.lines.push_back(one.part ? listed(notable_attributes(*one.part), detail_width, 6)
                                 : contents_caption(item));
  }
  box.lines.push_back(weights_caption(item));
  if (overlay.compares) mark_change(box, item);
  std::erase(box.lines, "");
  return box;
}

/// A folded box counts the changes that it hides.
void Scene::mark_change(Diagram::Box& box, size_t item) const {
  box.change = marks(item).change;
  if (box.change == Change::changed) box.lines.clear();
  for (const std::string& detail : marks(item).details)
    box.lines.push_back(shortened(detail, detail_width));
  if (box.change != Change::same) return;
  int64_t changes = 0;
  for (size_t inner = item; inner < items[item].end; ++inner)
    changes += items[inner].kind == BranchKind::leaf && marks(inner).change != Change::same;
  if (changes == 0) return;
  box.change = Change::changed;
  box.lines.push_back(count_caption(changes, "change") + " inside");
}

Diagram::Box Scene::removal_box(size_t removal) const {
  const Overlay::Removal& removed = overlay.removals[removal];
  return {
      .id = fmt::format("removed:{}", removal),
      .title = wrapped(removed.path, title_width),
      .subtitle = is_named_after(removed.path, removed.op) ? "" : wrapped(removed.op, title_width),
      .change = Change::removed};
}

Diagram::Group Scene::frame(size_t item, bool is_sample) const {
  constexpr size_t width = 20;
  const Item& one = items[item];
  Diagram::Group group{.id = one.id,
                       .title = wrapped(one.title, width),
                       .copies = is_sample ? std::ssize(items.members(item)) : 1,
                       .frozen = one.part && one.part->frozen};
  const std::string op = is_sample ? (one.part ? one.part->origin->op : "") : op_caption(item);
  if (!is_named_after(one.title, op)) group.lines.push_back(wrapped(op, width));
  // Only a repeat's frame states its parameters. In any other, the boxes show them all.
  if (is_sample) group.lines.push_back(weights_caption(item));
  std::erase(group.lines, "");
  return group;
}

std::string Scene::link_caption(const LayerInstance::Link& link) const {
  const LayerInstance& source = network.parts[link.part];
  std::string caption;
  if (link.output > 0) {
    const OpDef* op = source.origin->def;
    const bool is_named = op && link.output < op->outputs.size();
    caption = is_named ? fmt::format("{} ", op->outputs[link.output])
                       : fmt::format("output {} ", link.output);
  }
  if (link.output < source.outputs.size()) {
    const TensorType& type = network.graph.type(source.outputs[link.output]);
    caption += type == TensorType() ? "scalar" : to_string(type);
  }
  return caption;
}

}  // namespace dagweft
