#pragma once

#include <dagweft/ir/model/validator/scope.hpp>
#include <dagweft/ir/op.hpp>

// What a model file expects at each place in it. The keys and their values come from the tables
// that the validator checks against. This adds only which texts name other things.

namespace dagweft::lsp {

using validator::Entry;
using validator::Scope;

/// What a text stands for.
enum class Role {
  none,
  op,           ///< An op or a block.
  tensor,       ///< `NAME` or `NAME:OUTPUT`, in the scope.
  shared_node,  ///< A path that is looked for from the node outward.
  weight,       ///< A path within the node.
  pattern,      ///< A path within the model, perhaps with wildcards.
  input,        ///< Of the model.
  dimension,    ///< A named one, or a formula of them.
  attribute,    ///< Of the node's op or block.
  file,
  block_of_file,
};

/// A place for a value.
struct Slot {
  enum class Kind { value, scope, blocks, import, vars, declarations, nodes, node, initializers };

  Kind kind = Kind::value;
  const Scope* scope = nullptr;
  const Json* node = nullptr;    ///< The node that it lies in, or the member of `blocks`.
  const Field* field = nullptr;  ///< Whose value it is.
  const Fields* keys = nullptr;  ///< In place of the field's members.
  Role role = Role::none;        ///< Of a text here.
  Role key_role = Role::none;    ///< Of the keys of an object here.
  bool takes_vars = false;
  std::string_view section;  ///< The key of the model or block that it lies under.
  std::string_view var;      ///< The var whose default it lies in.
};

Slot slot_of_scope(const Scope& scope);
/// Of the value under that key, which `object` need not have yet.
Slot slot_in(const Slot& slot, const Json& object, std::string_view key);
Slot slot_of_items(const Slot& slot);

/// The keys that the object may have, apart from the vars of a block that it uses.
std::vector<const Field*> fields_in(const Slot& slot, const Json& object);

/// Null unless the node's `op` names one outright.
const OpDef* op_of(const Json& node, const Scope& scope);

/// An object or a list, and its slot.
struct Holder {
  Slot slot;
  const Json* json;
};

/// The one that begins at that offset within `root`, which is the JSON of the scope `top`.
std::optional<Holder> holder_at(const Json& root, const Scope& top, uint32_t begin);

}  // namespace dagweft::lsp
