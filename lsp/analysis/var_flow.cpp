#include <dagweft/lsp/analysis/var_flow.hpp>

#include <algorithm>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/limits.hpp>

namespace dagweft::lsp {
namespace {

template <class Map>
const typename Map::mapped_type& found_or_empty(const Map& map, typename Map::key_type key) {
  static const typename Map::mapped_type empty;
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

}  // namespace

const Member* find_var(std::string_view name, const WrittenValue& value) {
  // In a var's own default, its name means the var that it hides.
  const bool is_own = name == value.var && value.scope->outer;
  for (const Scope* scope = is_own ? value.scope->outer : value.scope; scope;
       scope = scope->outer) {
    if (const Member* var = members_of(scope->written["vars"]).find(name)) return var;
  }
  return nullptr;
}

VarFlow::VarFlow(const std::vector<const Scope*>& scopes) {
  for (const Scope* scope : scopes) {
    for (const Member& var : members_of(scope->written["vars"]))
      values_[&var].push_back({&var.value, scope, var.key});
  }
  // A use may give a var the name of a further block.
  bool has_grown = true;
  for (size_t round = 0; has_grown && round <= max_block_depth; ++round) {
    has_grown = false;
    for (const Scope* scope : scopes) {
      for (const Entry& entry : scope->entries) {
        if (entry.kind == LayerInstance::Kind::op) has_grown |= note_uses(*entry.written, *scope);
      }
    }
  }
}

bool VarFlow::note_uses(const Json& node, const Scope& scope) {
  bool has_grown = false;
  for (const WrittenValue& op : values_behind({&node["op"], &scope})) {
    const Scope* block = op.json->is_text() ? scope.find_block(op.json->text()) : nullptr;
    if (!block || std::ranges::count(blocks_[&node], block) > 0) continue;
    has_grown = true;
    blocks_[&node].push_back(block);
    if (users_[block].empty() || users_[block].back() != &scope) users_[block].push_back(&scope);
    for (const Member& given : members_of(node)) {
      const Member* var = members_of(block->written["vars"]).find(given.key);
      if (var) values_[var].push_back({&given.value, &scope});
    }
  }
  return has_grown;
}

std::vector<WrittenValue> VarFlow::values_behind(const WrittenValue& value) const {
  std::vector<WrittenValue> found;
  std::vector<WrittenValue> pending = {value};
  std::set<const Member*> followed;
  for (size_t next = 0; next < pending.size(); ++next) {
    const WrittenValue written = pending[next];
    const std::string_view text =
        written.json->is_text() ? written.json->text() : std::string_view();
    if (!text.starts_with('$') || !is_word(text.substr(1))) {
      found.push_back(written);
    } else if (const Member* var = find_var(text.substr(1), written); followed.insert(var).second) {
      std::ranges::copy(found_or_empty(values_, var), std::back_inserter(pending));
    }
  }
  return found;
}

const std::vector<const Scope*>& VarFlow::blocks_used_by(const Json& node) const {
  return found_or_empty(blocks_, &node);
}

const std::vector<const Scope*>& VarFlow::users_of(const Scope& block) const {
  return found_or_empty(users_, &block);
}

}  // namespace dagweft::lsp
