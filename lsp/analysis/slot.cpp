#include <dagweft/lsp/analysis/slot.hpp>

#include <algorithm>

#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/model/block_files.hpp>

namespace dagweft::lsp {
namespace {

/// A setting of `train` or `data` that names other things, at whatever depth it stands.
struct NamingSetting {
  std::string_view section;
  std::string_view key;
  Role role;
  Role key_role = Role::none;
};

constexpr NamingSetting naming_settings[] = {
    {"train", "loss", Role::tensor},
    {"train", "freeze", Role::pattern},
    {"train", "fresh", Role::pattern},
    {"train", "nodes", Role::pattern},
    {"train", "modules_to_save", Role::pattern},
    {"train", "params", Role::pattern},
    {"train", "losses", Role::none, Role::pattern},
    {"train", "weights_of", Role::none, Role::pattern},
    {"train", "groups", Role::none, Role::pattern},
    {"data", "inputs", Role::none, Role::input},
    {"data", "train", Role::none, Role::input},
    {"data", "validation", Role::none, Role::input},
    {"data", "test", Role::none, Role::input},
    {"data", "mask_of", Role::input},
    {"data", "length_of", Role::input},
    {"data", "types_of", Role::input},
};

void place_in_scope(Slot& inner, std::string_view key) {
  using enum Slot::Kind;
  inner.section = key;
  inner.takes_vars = key == "train" || key == "data";
  if (key == "vars") inner.kind = vars;
  if (key == "blocks") inner.kind = blocks;
  if (key == "nodes") inner.kind = nodes;
  if (key == "backward") inner.role = Role::op;
  if (key == "outputs") inner.role = Role::tensor;
  if (key == "inputs" && !inner.scope->outer) inner.keys = &input_fields();
  if (key == "parameters") inner.keys = &parameter_fields();
  if (key == "constants") inner.keys = &constant_fields();
  if (inner.keys) inner.kind = declarations;
}

void place_in_node(Slot& inner, std::string_view key) {
  inner.takes_vars = key != "name" && key != "after" && key != "share";
  if (key == "op") inner.role = Role::op;
  if (key == "inputs" || key == "after") inner.role = Role::tensor;
  if (key == "share") inner.role = Role::shared_node;
  if (key != "init") return;
  inner.kind = Slot::Kind::initializers;
  inner.key_role = Role::weight;
}

Slot slot_in_blocks(const Scope& scope, const Json& written, std::string_view name) {
  const auto found = scope.blocks.find(name);
  if (!is_block_file(written) && found != scope.blocks.end()) return slot_of_scope(*found->second);
  return {.kind = Slot::Kind::import,
          .scope = &scope,
          .keys = &block_file_fields(),
          .role = Role::file};
}

void place_in_settings(Slot& inner, std::string_view key) {
  for (const NamingSetting& setting : naming_settings) {
    if (!inner.field || setting.section != inner.section || setting.key != key) continue;
    inner.role = setting.role;
    inner.key_role = setting.key_role;
  }
}

void append_fields(std::vector<const Field*>& to, const Fields& fields) {
  for (const Field& field : fields) to.push_back(&field);
}

}  // namespace

Slot slot_of_scope(const Scope& scope) {
  return {.kind = Slot::Kind::scope,
          .scope = &scope,
          .keys = scope.outer ? &block_fields() : &model_fields()};
}

Slot slot_in(const Slot& slot, const Json& object, std::string_view key) {
  static const Field initializer = initializer_field();
  Slot inner{.scope = slot.scope,
             .node = slot.node,
             .takes_vars = slot.takes_vars,
             .section = slot.section,
             .var = slot.var};
  for (const Field* field : fields_in(slot, object)) {
    if (field->name == key) inner.field = field;
  }
  switch (slot.kind) {
    case Slot::Kind::scope: place_in_scope(inner, key); break;
    case Slot::Kind::blocks: return slot_in_blocks(*slot.scope, object[key], key);
    case Slot::Kind::import:
      inner.node = &object;
      if (inner.field) inner.role = key == "file" ? Role::file : Role::block_of_file;
      break;
    case Slot::Kind::vars:
      inner.takes_vars = true;
      inner.var = key;
      return inner;
    case Slot::Kind::declarations:
      inner.takes_vars = true;
      inner.keys = slot.keys;
      return inner;
    case Slot::Kind::node:
      inner.node = &object;
      place_in_node(inner, key);
      break;
    case Slot::Kind::initializers: inner.field = &initializer; break;
    default:
      if (slot.field && slot.field->kind == Field::Kind::map) inner.keys = &slot.field->members;
      if (slot.field && slot.field->kind == Field::Kind::typed && key == "type")
        inner.field = slot.field;
      place_in_settings(inner, key);
  }
  if (key == "description") inner.takes_vars = false;
  if (inner.field && (inner.field->kind == Field::Kind::shape || inner.field->may_be_formula))
    inner.role = Role::dimension;
  return inner;
}

Slot slot_of_items(const Slot& slot) {
  if (slot.kind != Slot::Kind::nodes) return slot;
  return {.kind = Slot::Kind::node,
          .scope = slot.scope,
          .key_role = Role::attribute,
          .section = slot.section};
}

std::vector<const Field*> fields_in(const Slot& slot, const Json& object) {
  static const Field type = Field::text("type", "Which kind it is.");
  std::vector<const Field*> fields;
  if (slot.kind == Slot::Kind::node) {
    if (const OpDef* op = op_of(object, *slot.scope)) append_fields(fields, op->attributes);
    append_fields(fields, node_fields());
  } else if (slot.keys && slot.kind != Slot::Kind::declarations) {
    append_fields(fields, *slot.keys);
  } else if (slot.field && slot.field->kind == Field::Kind::typed) {
    fields.push_back(&type);
    const Json& chosen = object["type"].is_null() ? slot.field->fallback : object["type"];
    for (const Field& variant : slot.field->members) {
      if (chosen == Json(variant.name)) append_fields(fields, variant.members);
    }
  } else if (slot.field && slot.field->kind != Field::Kind::map) {
    append_fields(fields, slot.field->members);
  }
  return fields;
}

const OpDef* op_of(const Json& node, const Scope& scope) {
  const Json& name = node["op"];
  return name.is_text() && !scope.find_block(name.text()) ? find_op(name.text()) : nullptr;
}

std::optional<Holder> holder_at(const Json& root, const Scope& top, uint32_t begin) {
  const auto holds = [&](const Json& json) {
    return (json.is_object() || json.is_list()) && json.span.begin <= begin &&
           begin < json.span.end;
  };
  Holder holder{slot_of_scope(top), &root};
  while (holder.json->span.begin != begin) {
    const Json& outer = *holder.json;
    const Object& members = members_of(outer);
    const std::span<const Json> items = outer.is_list() ? items_of(outer) : std::span<const Json>();
    if (const Member* member = std::ranges::find_if(members, holds, &Member::value);
        member != members.end()) {
      holder = {slot_in(holder.slot, outer, member->key), &member->value};
    } else if (const auto item = std::ranges::find_if(items, holds); item != items.end()) {
      holder = {slot_of_items(holder.slot), &*item};
    } else {
      return std::nullopt;
    }
  }
  return holder;
}

}  // namespace dagweft::lsp
