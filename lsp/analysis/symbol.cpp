// Finds what each name in a model stands for. The validator's scopes do the looking up.

#include <dagweft/lsp/analysis/symbol.hpp>

#include <algorithm>
#include <unordered_map>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/lsp/text/tokens.hpp>

namespace dagweft::lsp {
namespace {

/// A key or a text value.
struct Text {
  std::string_view value;
  Span span;

  Span span_of(std::string_view part) const {
    return span_within(span, part.data() - value.data(), part.size());
  }
};

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (const char* at = text.begin(); at != text.end();) {
    const char* first = std::find_if(at, text.end(), is_word_letter);
    at = std::find_if_not(first, text.end(), is_word_letter);
    if (is_word({first, at})) words.emplace_back(first, at);
  }
  return words;
}

/// Names may hold dots, so it is the longest one that the path starts with.
const Entry* first_entry_of(std::string_view path, const Scope& scope) {
  for (size_t end = path.size(); end != 0 && end != path.npos; end = path.rfind('.', end - 1)) {
    if (const Entry* entry = scope.find_entry(path.substr(0, end))) return entry;
  }
  return nullptr;
}

class SymbolFinder {
 public:
  SymbolFinder(const std::vector<const Scope*>& scopes, const VarFlow& flow)
      : model_(*scopes[0]), flow_(flow) {
    for (const Scope* scope : scopes) define_all(*scope);
    // The inputs come first, since their shapes define the dimensions.
    walk_section(model_, "inputs");
    for (const Scope* scope : scopes) {
      for (const Member& section : members_of(scope->written)) {
        if (section.key != "blocks" && (scope->outer || section.key != "inputs"))
          walk_section(*scope, section.key);
      }
    }
  }

  SymbolTable table;

 private:
  /// Longer texts name nothing, and are not searched.
  static constexpr size_t longest_text = 4 * max_name_bytes;

  void define(const void* thing, Symbol symbol) {
    if (symbol.is_named) symbol.definition = span_within(symbol.definition, 0, symbol.name.size());
    numbers_[thing] = table.symbols.size();
    table.symbols.push_back(std::move(symbol));
  }

  void define_all(const Scope& scope) {
    for (const Member& var : members_of(scope.written["vars"]))
      define(&var, {Symbol::Kind::var, var.key, var.key_span, &scope, nullptr, &var});
    for (const Entry& entry : scope.entries) {
      const bool is_named = entry.kind == LayerInstance::Kind::op
                                ? (*entry.written)["name"].is_text()
                                : entry.written != &scope.written;
      define(&entry, {.kind = Symbol::Kind::tensor,
                      .name = entry.name,
                      .definition = is_named ? entry.name_span : entry.written->span,
                      .scope = &scope,
                      .entry = &entry,
                      .is_named = is_named});
    }
    if (!scope.outer) return;
    define(&scope, {.kind = Symbol::Kind::block,
                    .name = scope.name,
                    .definition = scope.name_span,
                    .scope = scope.outer,
                    .block = &scope});
  }

  void mention(const Text& text, std::string_view part, const void* thing) {
    const auto found = numbers_.find(thing);
    if (found != numbers_.end()) table.mentions.push_back({text.span_of(part), found->second});
  }

  void walk_section(const Scope& scope, std::string_view key) {
    const Slot slot = slot_in(slot_of_scope(scope), scope.written, key);
    walk({&scope.written[key], &scope}, slot, 0);
  }

  /// The value may be a var's, and so be written elsewhere than its slot is.
  void walk(const WrittenValue& value, const Slot& slot, size_t depth) {
    const Json& json = *value.json;
    if (json.is_text()) return walk_text(value, slot, depth);
    if (json.is_list()) {
      for (const Json& item : json.list())
        walk({&item, value.scope, value.var}, slot_of_items(slot), depth + 1);
    }
    for (const Member& member : members_of(json)) {
      Slot inner = slot_in(slot, json, member.key);
      note({member.key, member.key_span}, slot.key_role,
           slot.kind == Slot::Kind::node ? inner : slot);
      walk({&member.value, value.scope, slot.kind == Slot::Kind::vars ? inner.var : value.var},
           inner, depth + 1);
    }
  }

  void walk_text(const WrittenValue& value, const Slot& slot, size_t depth) {
    const Text text{value.json->text(), value.json->span};
    if (text.value.size() > longest_text) return;
    const bool is_name = slot.role == Role::tensor && slot.scope->find_entry(text.value);
    if (!slot.takes_vars || is_name || !is_expression(text.value))
      return note(text, slot.role, slot);
    for (const std::string_view name : words_in(text.value))
      mention(text, name, find_var(name, value));
    const bool may_name = slot.role != Role::none || slot.key_role != Role::none ||
                          slot.section == "train" || slot.section == "data" || slot.keys;
    if (!may_name || depth > 2 * max_json_depth) return;
    for (const WrittenValue& behind : flow_.values_behind(value)) {
      const Json* node = slot.kind == Slot::Kind::initializers ? slot.node : nullptr;
      if (behind.json != value.json &&
          followed_.emplace(behind.json, slot.scope, slot.field, node).second)
        walk(behind, slot, depth + 1);
    }
  }

  void note(const Text& text, Role role, const Slot& slot) {
    if (text.value.size() > longest_text) return;
    switch (role) {
      case Role::op: return mention(text, text.value, slot.scope->find_block(text.value));
      case Role::tensor: return note_tensor(text, *slot.scope);
      case Role::shared_node: return note_shared(text, slot);
      case Role::weight: return note_path(text, flow_.blocks_used_by(*slot.node));
      case Role::pattern:
        table.patterns.emplace_back(text.value);
        return note_path(text, {slot.scope});
      case Role::input: return note_input(text);
      case Role::dimension: return note_dimensions(text, slot.section == "inputs");
      case Role::attribute:
        for (const Scope* block : flow_.blocks_used_by(*slot.node))
          mention(text, text.value, members_of(block->written["vars"]).find(text.value));
        return;
      default: return;
    }
  }

  void note_tensor(const Text& text, const Scope& scope) {
    const std::string_view name =
        scope.find_entry(text.value) ? text.value : text.value.substr(0, text.value.find(':'));
    const Entry* entry = scope.find_entry(name);
    mention(text, name, entry);
    if (!entry || name.size() == text.value.size()) return;
    // A block's output goes by the name of its node, or by that of the output which it passes on.
    const std::string_view output = text.value.substr(name.size() + 1);
    std::vector<const Scope*> blocks = flow_.blocks_used_by(*entry->written);
    for (size_t next = 0; next < blocks.size() && next < max_block_depth; ++next) {
      for (const validator::Reference& result : blocks[next]->outputs) {
        if (result.kind != validator::Reference::Kind::entry) continue;
        const Entry& source = blocks[next]->entries[result.entry];
        if (result.output.empty() && source.name == output) mention(text, output, &source);
        if (result.output == output)
          std::ranges::copy(flow_.blocks_used_by(*source.written), std::back_inserter(blocks));
      }
    }
  }

  void note_input(const Text& text) {
    std::string_view name = text.value;
    if (name.ends_with(lengths_suffix)) name.remove_suffix(lengths_suffix.size());
    const Entry* entry = model_.find_entry(name);
    if (entry && entry->kind == LayerInstance::Kind::input) mention(text, name, entry);
  }

  void note_dimensions(const Text& text, bool defines) {
    for (const std::string_view name : words_in(text.value)) {
      if (const auto known = dimensions_.find(name); known != dimensions_.end()) {
        table.mentions.push_back({text.span_of(name), known->second});
      } else if (defines && name == text.value) {
        dimensions_[name] = table.symbols.size();
        table.symbols.push_back({Symbol::Kind::dimension, name, text.span_of(name), &model_});
      }
    }
  }

  void note_shared(const Text& text, const Slot& slot) {
    std::vector<const Scope*> scopes = {slot.scope};
    std::set<const Scope*> seen = {slot.scope};
    for (size_t next = 0; next < scopes.size(); ++next) {
      const Entry* entry = first_entry_of(text.value, *scopes[next]);
      if (entry && entry->written != slot.node) {
        note_path(text, {scopes[next]});
        continue;
      }
      for (const Scope* user : flow_.users_of(*scopes[next])) {
        if (seen.insert(user).second) scopes.push_back(user);
      }
    }
  }

  /// The rest of a path, which goes on in a scope, or after a wildcard in any block within it.
  struct Rest {
    const Scope* scope;
    size_t offset;
    bool is_at_any_depth = false;
    auto operator<=>(const Rest& other) const = default;
  };

  void note_path(const Text& text, const std::vector<const Scope*>& scopes) {
    std::vector<Rest> pending;
    std::set<Rest> seen;
    const auto go_on = [&](const std::vector<const Scope*>& blocks, size_t offset,
                           bool is_at_any_depth) {
      for (const Scope* block : blocks) {
        const Rest rest{block, offset, is_at_any_depth};
        if (offset < text.value.size() && seen.insert(rest).second) pending.push_back(rest);
      }
    };
    const auto step_at = [&](size_t offset) {
      const std::string_view rest = text.value.substr(std::min(offset, text.value.size()));
      return rest.substr(0, rest.find('.'));
    };
    go_on(scopes, 0, false);
    while (!pending.empty()) {
      const auto [scope, offset, is_at_any_depth] = pending.back();
      pending.pop_back();
      const std::string_view step = step_at(offset);
      const bool is_wild = step.find_first_of("*?[") != step.npos;
      for (size_t index = 0; (is_wild || is_at_any_depth) && index < scope->entries.size();
           ++index) {
        go_on(flow_.blocks_used_by(*scope->entries[index].written),
              offset + (is_wild ? step.size() + 1 : 0), true);
      }
      const Entry* entry = first_entry_of(text.value.substr(offset), *scope);
      if (!entry) continue;
      mention(text, text.value.substr(offset, entry->name.size()), entry);
      const size_t after = offset + entry->name.size() + 1;
      const bool is_repeated = !(*entry->written)["repeat"].is_null();
      // The step after a repeat picks its copies, and a `*` there may stand for further steps.
      go_on(flow_.blocks_used_by(*entry->written),
            after + (is_repeated ? step_at(after).size() + 1 : 0),
            is_repeated && step_at(after) == "*");
    }
  }

  const Scope& model_;
  const VarFlow& flow_;
  std::unordered_map<const void*, size_t> numbers_;  ///< By entry, var or block.
  std::map<std::string_view, size_t> dimensions_;
  std::set<std::tuple<const Json*, const Scope*, const Field*, const Json*>> followed_;
};

}  // namespace

SymbolTable find_symbols(const std::vector<const Scope*>& scopes, const VarFlow& flow) {
  return std::move(SymbolFinder(scopes, flow).table);
}

}  // namespace dagweft::lsp
