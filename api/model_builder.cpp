// Editing a model under construction, and looking things up in it.

#include <dagweft/api/model_builder.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft {
namespace {

std::string_view item_named_by(std::string_view reference) {
  return reference.substr(0, reference.find(':'));
}

/// In a reference, or a list of them.
void replace_name(Json& json, std::string_view from, std::string_view to) {
  if (json.is_list()) {
    for (Json& item : json.list()) replace_name(item, from, to);
  } else if (json.is_text() && (json.text() == from || item_named_by(json.text()) == from)) {
    json = written_at(std::string(to) + json.text().substr(from.size()), json.span);
  }
}

void replace_name_at(Object& object, std::string_view key, std::string_view from,
                     std::string_view to) {
  if (Member* member = object.find(key)) replace_name(member->value, from, to);
}

}  // namespace

Span span_at(CallSite site) {
  if (site.line() == 0) return {};
  return {std::make_shared<const Source>(site.file_name(), "", site.line())};
}

Json written_at(Json value, const Span& span) {
  place_at(value, span);
  return value;
}

Json& set_at(Object& object, std::string_view key, Json value, const Span& span) {
  Json& member = object.set(key, written_at(std::move(value), span));
  object.find(key)->key_span = span;
  return member;
}

void ModelBuilder::begin_edit(const Span& span) {
  if (definition) {
    throw Error(
        Code::usage,
        fmt::format("block `{}` is sealed, so it cannot be changed", settings_["name"].text()),
        span, "change a `clone` of it");
  }
  ++version_;
  network_.reset();
}

ModelBuilder::Item& ModelBuilder::edit(size_t item, const Span& span) {
  begin_edit(span);
  return items_[item];
}

Object& ModelBuilder::edit_settings(const Span& span) {
  begin_edit(span);
  return settings_;
}

void ModelBuilder::require_free_name(std::string_view name, const Span& span) const {
  if (const std::string fault = name_fault(name); !fault.empty())
    throw Error(Code::usage, fault, span);
  const auto taken = by_name_.find(std::string(name));
  if (taken == by_name_.end()) return;
  throw Error({{.message = fmt::format("the name `{}` is used twice", name),
                .span = span,
                .labels = {{items_[taken->second].written.span, "first used here"}},
                .code = Code::duplicate_name}});
}

std::string ModelBuilder::default_name(std::string_view op) {
  op = without_namespace(op);
  size_t& count = unnamed_counts_[std::string(op)];
  while (by_name_.contains(fmt::format("{}_{}", op, count))) ++count;
  return fmt::format("{}_{}", op, count);
}

size_t ModelBuilder::push(Item item, size_t position) {
  by_name_[item.name] = items_.size();
  if (item.kind == TensorKind::computed) nodes_.insert(nodes_.begin() + position, items_.size());
  if (item.kind == TensorKind::input) {
    has_shapeless_input_ |= item.written["shape"].is_null();
    for (const Json& dim : items_of(item.written["shape"])) {
      if (dim.is_text() && is_word(dim.text())) dimension_names_.insert(dim.text());
    }
  }
  items_.push_back(std::move(item));
  return items_.size() - 1;
}

void ModelBuilder::pop(size_t position) {
  if (items_.back().kind == TensorKind::computed) nodes_.erase(nodes_.begin() + position);
  by_name_.erase(items_.back().name);
  items_.pop_back();
  network_.reset();
}

size_t ModelBuilder::declare(TensorKind kind, std::string_view name, Object settings,
                             const Span& span) {
  begin_edit(span);
  require_free_name(name, span);
  const size_t item = push({kind, std::string(name), written_at(std::move(settings), span)}, 0);
  try {
    settle(item);
  } catch (const Error&) {
    pop(0);
    throw;
  }
  return item;
}

void ModelBuilder::define_block(const Op& op, const Span& span) {
  if (!settings_.find("blocks")) set_at(settings_, "blocks", Object(), span);
  Object& blocks = settings_.find("blocks")->value.object();
  if (blocks[op.name].is_null()) blocks.set(op.name, *op.definition);
  if (blocks[op.name] == *op.definition) return;
  throw Error({{.message = fmt::format("two different blocks are named `{}`", op.name),
                .span = span,
                .labels = {{blocks[op.name].span, "the one that is in use"}},
                .code = Code::duplicate_name}});
}

size_t ModelBuilder::add_node(size_t position, const Op& op, Json inputs, const Span& span) {
  begin_edit(span);
  if (position > nodes_.size()) {
    throw Error(Code::usage,
                fmt::format("there is no position {} among {} nodes", position, nodes_.size()),
                span);
  }
  const Json& given_name = op.attributes["name"];
  const std::string name = given_name.is_text() ? given_name.text() : default_name(op.name);
  require_free_name(name, span);
  Object node = {{"name", name}, {"op", op.name}};
  if (!inputs.is_null()) node.set("inputs", std::move(inputs));
  for (const Member& attribute : op.attributes) node.set(attribute.key, attribute.value);
  for (const char* key : {"inputs", "after", "share"})
    refers_by_name_ |= !op.attributes[key].is_null();

  const bool is_new_block = op.definition && settings_["blocks"][op.name].is_null();
  if (op.definition) define_block(op, span);
  // The node below may read the node above.
  if (position < nodes_.size()) forget_types();
  const size_t item =
      push({TensorKind::computed, name, written_at(std::move(node), span)}, position);
  try {
    settle(item);
  } catch (const Error&) {
    pop(position);
    if (is_new_block) settings_.find("blocks")->value.object().erase(op.name);
    throw;
  }
  for (const Json& input : inputs_of(item)) {
    const std::optional<Slot> source = input.is_text() ? find(input.text()) : std::nullopt;
    if (source) items_[source->item].is_referenced = true;
  }
  return item;
}

void ModelBuilder::connect(Slot parent, size_t child, const Span& span) {
  if (items_[child].kind != TensorKind::computed) {
    throw Error(Code::usage,
                fmt::format("`{}` is no node, so it cannot have a parent", items_[child].name),
                span);
  }
  Item& node = edit(child, span);
  Json inputs = inputs_of(child);
  inputs.list().push_back(refer_to(parent, span));
  inputs.span = span;
  node.written.object().set("inputs", std::move(inputs));
  node.is_wired = true;
  forget_types();
}

void ModelBuilder::rename(size_t item, std::string_view name, const Span& span) {
  Item& renamed = edit(item, span);
  if (renamed.name == name) return;
  require_free_name(name, span);
  const std::string old_name = std::exchange(renamed.name, name);
  by_name_.erase(old_name);
  by_name_[renamed.name] = item;
  if (renamed.kind == TensorKind::computed) set_at(renamed.written.object(), "name", name, span);
  if (!renamed.is_referenced && !refers_by_name_) return;
  for (const size_t node : nodes_) {
    for (const char* key : {"inputs", "after", "share"}) {
      replace_name_at(items_[node].written.object(), key, old_name, name);
    }
  }
  replace_name_at(settings_, "outputs", old_name, name);
  Member* train = settings_.find("train");
  if (!train || !train->value.is_object()) return;
  replace_name_at(train->value.object(), "loss", old_name, name);
  if (!train->value["losses"].is_object()) return;
  for (Member& entry : train->value.object().find("losses")->value.object()) {
    if (entry.value.is_object()) replace_name_at(entry.value.object(), "loss", old_name, name);
  }
}

Json ModelBuilder::refer_to(Slot slot, const Span& span) {
  items_[slot.item].is_referenced = true;
  return written_at(name_of(slot), span);
}

const Json& ModelBuilder::block_of(size_t node) const {
  const Json& op = items_[node].written["op"];
  return op.is_text() ? settings_["blocks"][op.text()] : settings_[""];
}

std::vector<std::string> ModelBuilder::output_names(size_t item) const {
  const Json& op_name = items_[item].written["op"];
  if (!op_name.is_text()) return {"output"};
  if (const Json& block = block_of(item); block.is_object()) {
    std::vector<std::string> names;
    for (const Json& output : items_of(block["outputs"])) {
      names.push_back(output.text().substr(output.text().find(':') + 1));
    }
    if (names.empty()) names.emplace_back("output");
    return names;
  }
  const OpDef* op = find_op(op_name.text());
  if (!op) return {"output"};
  if (op->outputs.back().ends_with("...")) return {};
  return {op->outputs.begin(), op->outputs.end()};
}

std::string ModelBuilder::name_of(Slot slot) const {
  const std::string& name = items_[slot.item].name;
  if (slot.output == 0) return name;
  const std::vector<std::string> names = output_names(slot.item);
  const bool has_name = slot.output < names.size() && is_word(names[slot.output]) &&
                        std::ranges::count(names, names[slot.output]) == 1;
  return name + ":" + (has_name ? names[slot.output] : std::to_string(slot.output));
}

std::optional<ModelBuilder::Slot> ModelBuilder::find(std::string_view reference) const {
  const std::string whole(reference);
  const std::string name(by_name_.contains(whole) ? reference : item_named_by(reference));
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return std::nullopt;
  if (name.size() == reference.size()) return Slot{found->second};
  const std::string_view wanted = reference.substr(name.size() + 1);
  const std::vector<std::string> names = output_names(found->second);
  size_t output = std::ranges::find(names, wanted) - names.begin();
  if (output < names.size()) return Slot{found->second, output};
  const auto [end, fault] = std::from_chars(wanted.data(), wanted.data() + wanted.size(), output);
  const bool is_index = fault == std::errc() && end == wanted.data() + wanted.size();
  if (!is_index || (!names.empty() && output >= names.size())) return std::nullopt;
  return Slot{found->second, output};
}

std::vector<std::string_view> ModelBuilder::names() const {
  std::vector<std::string_view> names;
  names.reserve(items_.size());
  for (const Item& item : items_) names.push_back(item.name);
  return names;
}

Json::List ModelBuilder::inputs_of(size_t node) const {
  const Json& written = items_[node].written;
  if (items_[node].kind != TensorKind::computed) return {};
  if (!written["inputs"].is_null()) {
    const std::span<const Json> listed = items_of(written["inputs"]);
    return {listed.begin(), listed.end()};
  }
  if (block_of(node)["inputs"] == Json(Json::List())) return {};
  const auto above = std::find(nodes_.rbegin(), nodes_.rend(), node) + 1;
  if (above != nodes_.rend()) return {written_at(items_[*above].name, written.span)};
  const auto first = std::ranges::find(items_, TensorKind::input, &Item::kind);
  if (first == items_.end() && !is_block) return {};
  return {written_at(first == items_.end() ? "input" : first->name, written.span)};
}

}  // namespace dagweft
