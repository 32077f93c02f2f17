#include <dagweft/ir/model/validator/scope.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/block_files.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft::validator {
namespace {

/// Released models may have vars named `if`, `eval` or `repeat_from`, so a block's own var comes
/// first.
bool is_reserved_key(std::string_view key) {
  return key != "if" && key != "eval" && key != "repeat_from" &&
         std::ranges::count(node_fields(), key, &Field::name) > 0;
}

/// Whether an unnamed node has the name under another key, which is reported as a misspelling.
bool has_misspelt_name_key(const Entry& entry, std::string_view name) {
  return entry.kind == LayerInstance::Kind::op && (*entry.written)["name"].is_null() &&
         std::ranges::any_of(members_of(*entry.written), [&](const Member& member) {
           return member.value == Json(name) && !nearest(member.key, {"name"}).empty();
         });
}

}  // namespace

Scope::Scope(const Json& model, const Json& inlined_blocks, Reporter& reporter) : written(model) {
  add_declarations(LayerInstance::Kind::input, "inputs", reporter);
  read(inlined_blocks, reporter);
}

Scope::Scope(const Member& block, const Scope& outer_scope, Reporter& reporter)
    : written(block.value), name(block.key), name_span(block.key_span), outer(&outer_scope) {
  faulty = is_block_file(written);
  if (faulty) return;
  reporter.read(written, block_fields(), fmt::format("block `{}`", name));
  add_block_inputs(reporter);
  read(section("blocks"), reporter);
  add_backward(reporter);
}

void Scope::add_backward(Reporter& reporter) {
  const Json& given = written["backward"];
  if (given.is_null()) return;
  backward_node_ = given.is_text() ? Json(Object()) : given;
  if (given.is_text()) backward_node_.object().set("op", given);
  backward_node_.span = given.span;
  for (const Member& member : members_of(backward_node_)) {
    const bool is_of_any_node = std::ranges::count(node_fields(), member.key, &Field::name) > 0;
    if (!is_of_any_node || member.key == "op" || member.key == "description") continue;
    return reporter.error(fmt::format("`backward` cannot have `{}`", member.key), member.key_span,
                          "it names a block or an op, and gives only their attributes");
  }
  backward = {LayerInstance::Kind::op, "backward", given.span, &backward_node_};
}

const Json& Scope::section(std::string_view key) const {
  return section_of(written, key, outer ? block_fields() : model_fields());
}

void Scope::read(const Json& block_section, Reporter& reporter) {
  input_count = entries.size();
  check_vars(reporter);
  add_declarations(LayerInstance::Kind::parameter, "parameters", reporter);
  add_declarations(LayerInstance::Kind::constant, "constants", reporter);
  const size_t first_node = entries.size();
  add_nodes(reporter);
  index_names(reporter);
  for (size_t node = first_node; node < entries.size(); ++node) link(node, reporter);
  order = order_entries(entries, reporter);

  const Json& listed = section("outputs");
  for (const Json& item : items_of(listed)) outputs.push_back(resolve(item, reporter));
  if (listed.is_list() && outputs.empty()) {
    reporter.error("`outputs` is empty", listed.span, "leave it out to mean the last node");
  }
  if (outputs.empty() && entries.size() > first_node) {
    outputs.push_back({.kind = Reference::Kind::entry, .entry = entries.size() - 1});
  }

  reporter.require_object(block_section, "blocks", R"({"residual": {"nodes": [...]}})");
  for (const Member& block : members_of(block_section)) {
    blocks[block.key] = std::make_unique<Scope>(block, *this, reporter);
  }
}

void Scope::check_vars(Reporter& reporter) const {
  const Json& vars = section("vars");
  reporter.require_object(vars, "vars", R"({"width": 16})");
  if (members_of(vars).size() > max_vars) {
    reporter.abandon(fmt::format("`vars` is over the limit of {} vars", max_vars), vars.span);
  }
  for (const Member& var : members_of(vars)) {
    if (!is_word(var.key)) {
      reporter.error(fmt::format("`{}` cannot name a var", var.key), var.key_span,
                     "use letters, digits and `_`, with no digit first");
    } else if (outer && is_reserved_key(var.key)) {
      reporter.error(
          fmt::format("`{}` cannot name a block's var: every node has that key", var.key),
          var.key_span);
    }
  }
}

bool Scope::has_var(std::string_view key) const {
  return members_of(section("vars")).find(key) && !is_reserved_key(key);
}

void Scope::add_block_inputs(Reporter& reporter) {
  const Json& names = section("inputs");
  if (names.is_null())
    entries.push_back({LayerInstance::Kind::input, "input", written.span, &written});
  const auto add = [&](const Json& input) {
    if (input.is_text()) {
      entries.push_back({LayerInstance::Kind::input, input.text(), input.span, &input});
    } else {
      reporter.mute(input.span);
      faulty = true;
    }
  };
  std::ranges::for_each(items_of(names), add);
  const std::span<const Json> optional = items_of(section("optional_inputs"));
  std::ranges::for_each(optional, add);
  optional_input_count = optional.size();
}

void Scope::add_declarations(LayerInstance::Kind kind, std::string_view key, Reporter& reporter) {
  const Json& declared = section(key);
  reporter.require_object(declared, key, R"({"x": {"shape": [...]}})");
  faulty |= !declared.is_null() && !declared.is_object();
  for (const Member& member : members_of(declared)) {
    entries.push_back({kind, member.key, member.key_span, &member.value});
  }
}

void Scope::add_nodes(Reporter& reporter) {
  const Json& nodes = section("nodes");
  if (!nodes.is_list() || nodes.list().empty()) {
    faulty = true;
    if (nodes.is_null()) return;
    return reporter.error(
        fmt::format("`nodes` must be a list of one or more nodes, not {}", describe(nodes)),
        nodes.span);
  }
  DefaultNames defaults;
  for (const Json& node : nodes.list()) {
    const Span& span = node[node["name"].is_text() ? "name" : "op"].span;
    entries.push_back({LayerInstance::Kind::op, defaults.name_of(node), span, &node});
  }
}

bool Scope::has_outside_colon(const Entry& entry) const {
  if (outer || entry.name.find(':') == std::string::npos) return false;
  return entry.kind == LayerInstance::Kind::input ||
         std::ranges::count(items_of(section("outputs")), Json(entry.name)) > 0;
}

void Scope::index_names(Reporter& reporter) {
  for (size_t index = 0; index < entries.size(); ++index) {
    Entry& entry = entries[index];
    const size_t first = by_name_.insert(entry.name, index);
    const bool is_new = first == index;
    const std::string fault = name_fault(entry.name, has_outside_colon(entry));
    entry.faulty = !is_new || !fault.empty();
    if (!fault.empty()) reporter.error(fault, entry.name_span);
    if (is_new) continue;
    // What a use of the name means is in doubt, so nothing is said of it.
    entries[first].faulty = true;
    reporter.add(Diagnostic{.message = fmt::format("the name `{}` is used twice", entry.name),
                            .span = entry.name_span,
                            .labels = {{entries[first].name_span, "first used here"}},
                            .code = Code::duplicate_name});
  }
}

void Scope::link(size_t node, Reporter& reporter) {
  Entry& entry = entries[node];
  const Json& inputs = (*entry.written)["inputs"];
  for (const Json& item : items_of(inputs)) entry.inputs.push_back(resolve_input(item, reporter));
  for (const Json& item : items_of((*entry.written)["after"])) {
    entry.after.push_back(resolve(item, reporter));
  }
  if (!inputs.is_null()) return;
  const bool is_first = node == 0 || entries[node - 1].kind != LayerInstance::Kind::op;
  if (!is_first || input_count > 0) {
    entry.inputs.push_back({.kind = Reference::Kind::entry, .entry = is_first ? 0 : node - 1});
  } else if (faulty) {
    entry.inputs.emplace_back();
  }
}

Reference Scope::resolve_input(const Json& item, Reporter& reporter) const {
  if (item.is_text() && by_name_.contains(item.text())) return resolve(item, reporter);
  if (with_infinity(item).is_number() || (item.is_text() && is_expression(item.text()))) {
    return {Reference::Kind::number, &item};
  }
  if (!item.is_text()) {
    reporter.error(fmt::format("an input must be a name or a number, not {}", describe(item)),
                   item.span, item.is_list() ? "declare a tensor under `constants`" : "");
  }
  return resolve(item, reporter);
}

Reference Scope::resolve(const Json& text, Reporter& reporter) const {
  if (!text.is_text()) return {.written = &text};
  const std::string_view whole = text.text();
  const size_t colon = by_name_.contains(whole) ? std::string_view::npos : whole.find(':');
  const auto found = by_name_.find(whole.substr(0, colon));
  if (!found) {
    report_unknown(whole.substr(0, colon), text.span, reporter);
    return {.written = &text};
  }
  return {Reference::Kind::entry, &text, *found,
          colon == std::string_view::npos ? "" : whole.substr(colon + 1)};
}

void Scope::report_unknown(std::string_view unknown, const Span& span, Reporter& reporter) const {
  const auto explains = [&](const Entry& entry) { return has_misspelt_name_key(entry, unknown); };
  if (faulty || !unknown_names_.insert(unknown).second || std::ranges::any_of(entries, explains)) {
    return reporter.mute(span);
  }
  std::vector<std::string_view> names;
  names.reserve(entries.size());
  for (const Entry& entry : entries) names.push_back(entry.name);
  Diagnostic fault = suggesting({.message = fmt::format("nothing is named `{}`", unknown),
                                 .span = span,
                                 .code = Code::unknown_name},
                                unknown, names);
  const auto advise = [&](std::string help, std::string_view meant = {}) {
    fault.help = std::move(help);
    fault.fixes = meant.empty() ? Fixes() : respelling(span, unknown, meant);
  };
  const auto applies_it = [&](const Entry& entry) {
    return (*entry.written)["op"] == Json(unknown);
  };
  const std::string_view stem = unknown.substr(0, unknown.rfind('.'));
  if (outer && outer->by_name_.contains(unknown)) {
    advise("a block sees only its own names; pass this one in as an input");
  } else if (by_name_.contains(unknown.substr(0, unknown.find('.')))) {
    advise(
        fmt::format("what is inside `{}` is hidden; pick one of its outputs with a colon", stem));
  } else if (!members_of(section("vars"))[unknown].is_null()) {
    advise(fmt::format("the var is written `${}`", unknown), fmt::format("${}", unknown));
  } else if (const auto use = std::ranges::find_if(entries, applies_it); use != entries.end()) {
    advise(fmt::format("that is an op; the node that applies it is named `{}`", use->name),
           use->name);
  } else if (fault.help.empty() && !names.empty()) {
    advise("the names here are " + quoted_list(names, "and"));
  }
  reporter.add(std::move(fault));
}

const Entry* Scope::find_entry(std::string_view entry_name) const {
  const std::optional<size_t> found = by_name_.find(entry_name);
  return found ? &entries[*found] : nullptr;
}

const Scope* Scope::find_block(std::string_view block_name) const {
  for (const Scope* scope = this; scope; scope = scope->outer) {
    if (const auto found = scope->blocks.find(block_name); found != scope->blocks.end()) {
      return found->second.get();
    }
  }
  return nullptr;
}

std::vector<std::string_view> Scope::visible_block_names() const {
  std::vector<std::string_view> names;
  for (const Scope* scope = this; scope; scope = scope->outer) {
    for (const auto& [block_name, block] : scope->blocks) names.push_back(block_name);
  }
  return names;
}

}  // namespace dagweft::validator
