#pragma once

#include <map>

#include <dagweft/lsp/analysis/slot.hpp>

namespace dagweft::lsp {

/// A value as written, and where the vars in it are looked up.
struct WrittenValue {
  const Json* json;
  const Scope* scope;
  std::string_view var;  ///< The var whose default it lies in.
};

/// The declaration that `$name` means in that value; null if there is none.
const Member* find_var(std::string_view name, const WrittenValue& value);

/// Which values each var is given anywhere in a model, and so which blocks each node may use.
class VarFlow {
 public:
  explicit VarFlow(const std::vector<const Scope*>& scopes);

  /// All that a plain `$name` may stand for, through other vars too. Any other value is itself.
  std::vector<WrittenValue> values_behind(const WrittenValue& value) const;
  /// Of a node of one of the scopes. They are several only if its `op` is a var.
  const std::vector<const Scope*>& blocks_used_by(const Json& node) const;
  /// The scopes whose nodes use the block.
  const std::vector<const Scope*>& users_of(const Scope& block) const;

 private:
  /// Returns whether it found a use that was not known.
  bool note_uses(const Json& node, const Scope& scope);

  std::map<const Member*, std::vector<WrittenValue>> values_;
  std::map<const Json*, std::vector<const Scope*>> blocks_;
  std::map<const Scope*, std::vector<const Scope*>> users_;
};

}  // namespace dagweft::lsp
