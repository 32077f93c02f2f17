#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/draw/captions.hpp>
#include <dagweft/ir/model/requirements.hpp>
#include <dagweft/lsp/features/features.hpp>
#include <dagweft/lsp/features/prose.hpp>

namespace dagweft::lsp {
namespace {

constexpr size_t most_hovered_uses = 3;

std::string cost_of(Analysis& analysis, size_t part) {
  const PartFootprint& footprint = analysis.footprint(part);
  std::vector<std::string> sizes;
  for (const auto& [name, size] : analysis.network().sizes)
    sizes.push_back(fmt::format("{} = {}", name, size));
  return fmt::format("\n  {}\n  {}{}{}", count_caption(footprint.parameters, "parameter"),
                     count_caption(static_cast<int64_t>(std::min(footprint.flops, 9e18)), "FLOP"),
                     sizes.empty() ? "" : " at ", fmt::join(sizes, ", "));
}

/// Its path, the types that it takes and gives, its weights and its cost.
std::string facts_of(Analysis& analysis, size_t index) {
  const Network& network = analysis.network();
  const LayerInstance& part = network.parts[index];
  std::vector<std::string> inputs;
  for (const LayerInstance::Link& link : part.inputs) {
    const std::vector<Value>& outputs = network.parts[link.part].outputs;
    inputs.push_back(
        link.output < outputs.size() ? to_string(network.graph.type(outputs[link.output])) : "?");
  }
  std::string text = fmt::format("{}: {}", part.origin->path, part.origin->op);
  if (part.kind == LayerInstance::Kind::repeat)
    text += " x " + to_string(part.attributes["repeat"]);
  if (!inputs.empty()) text += fmt::format(" {}", fmt::join(inputs, ", "));
  if (part.outputs.empty()) return text;
  text += " -> " + output_types(network, index);
  if (part.kind == LayerInstance::Kind::input || part.kind == LayerInstance::Kind::constant)
    return text;
  for (const Value variable : part.variables) {
    text += fmt::format("\n  {} {}", network.graph.producer(variable).name(),
                        to_string(network.graph.type(variable)));
  }
  if (part.shares) text += "\n  has the weights of " + network.parts[*part.shares].origin->path;
  return text + cost_of(analysis, index);
}

/// A node in a file of blocks has shapes only in the models that use it.
std::string uses_of(const Entry& entry, const Request& request) {
  std::vector<Analysis*> analyses = request.workspace.users_of(request.buffer);
  analyses.insert(analyses.begin(), &request.analysis);
  std::vector<std::string> uses;
  size_t count = 0;
  for (Analysis* analysis : analyses) {
    for (const size_t part : analysis->parts_of(entry)) {
      if (++count <= most_hovered_uses) uses.push_back(facts_of(*analysis, part));
    }
  }
  if (count > uses.size()) uses.push_back("and " + count_caption(count - uses.size(), "more use"));
  return uses.empty() ? "" : code_block(fmt::to_string(fmt::join(uses, "\n")));
}

std::string entry_doc(const Entry& entry, const Scope& scope, const Request& request) {
  if (entry.kind == LayerInstance::Kind::input && scope.outer)
    return code_block(block_signature(scope));
  std::string text = uses_of(entry, request) + description_of(*entry.written);
  const Json& op = (*entry.written)["op"];
  if (entry.kind != LayerInstance::Kind::op || !op.is_text()) return text;
  if (const Scope* block = scope.find_block(op.text())) return text + block_doc(*block);
  const OpDef* def = op_of(*entry.written, scope);
  return def ? text + op_doc(*def) : text;
}

std::string dimension_doc(std::string_view name, const Network& network) {
  std::string text = fmt::format("{}: a named dimension", name);
  if (const auto size = network.sizes.find(name); size != network.sizes.end())
    text += fmt::format(", checked at {}", size->second);
  for (const Requirement& requirement : requirements_of(network)) {
    if (std::ranges::count(requirement.names, name) > 0)
      text += fmt::format("\n  {} needs {}", requirement.origin->path, requirement.text);
  }
  return code_block(text);
}

std::string symbol_doc(const Symbol& symbol, const Request& request) {
  switch (symbol.kind) {
    case Symbol::Kind::tensor: return entry_doc(*symbol.entry, *symbol.scope, request);
    case Symbol::Kind::block: return block_doc(*symbol.block);
    case Symbol::Kind::dimension: return dimension_doc(symbol.name, request.analysis.network());
    default:
      return code_block(fmt::format("${} = {}{}{}", symbol.name, value_caption(symbol.var->value),
                                    symbol.scope->outer ? "\n  by default, in block " : "",
                                    symbol.scope->name));
  }
}

/// A word that picks a variant, such as an optimizer, has that variant's doc.
std::string value_doc(const Field& field, const Json& value) {
  for (const Field& variant : field.members) {
    if (field.kind != Field::Kind::typed || value != Json(variant.name)) continue;
    std::string text = fmt::format("`{}`: {}\n\n", variant.name, variant.doc);
    for (const Field& member : variant.members) text += fmt::format("- {}\n", field_doc(member));
    return text;
  }
  return field_doc(field);
}

/// Of the key or the value under the caret. In a node, all but its attributes stand for the node.
std::string doc_at(const Caret& caret, const Request& request) {
  const Scope* top = request.analysis.top();
  const auto holder =
      top ? holder_at(request.analysis.syntax().root, *top, caret.holder) : std::nullopt;
  if (!holder) return {};
  const Slot slot = caret.key ? slot_in(holder->slot, *holder->json, *caret.key) : holder->slot;
  const bool is_node =
      holder->slot.kind == Slot::Kind::node && (!slot.field || slot.role == Role::op);
  if (const Entry* entry = is_node ? entry_of(*holder->json, *slot.scope) : nullptr)
    return entry_doc(*entry, *slot.scope, request);
  if (!slot.field || caret.token.begin == caret.token.end) return {};
  return value_doc(*slot.field, caret.key && !caret.is_key ? (*holder->json)[*caret.key] : Json());
}

}  // namespace

Json hover(const Request& request) {
  const Syntax& syntax = request.analysis.syntax();
  const std::optional<Mention> mention = request.mention();
  const std::optional<Caret> caret = caret_at(syntax, request.offset());
  const Symbol* symbol = mention ? &request.analysis.index()->symbol(*mention) : nullptr;
  // A use of a block tells more than the block alone.
  const bool is_use = symbol && symbol->kind == Symbol::Kind::block && caret &&
                      caret->key == "op" && !caret->is_key;
  std::string text;
  if (symbol && !is_use) text = symbol_doc(*symbol, request);
  if (text.empty() && caret) text = doc_at(*caret, request);
  if (text.empty()) return {};
  const Span span =
      mention ? mention->span : Span{syntax.source, caret->token.begin, caret->token.end};
  return Object{{"contents", request.markup(std::move(text))},
                {"range", request.locator.range(span)}};
}

}  // namespace dagweft::lsp
