// Renames a symbol in every model that sees it. The result is then checked by the validator, so a
// rename that would change what a model computes is refused.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/passes/update.hpp>
#include <dagweft/lsp/analysis/readers.hpp>
#include <dagweft/lsp/features/features.hpp>
#include <dagweft/lsp/protocol/file_uri.hpp>
#include <dagweft/lsp/protocol/rpc.hpp>

namespace dagweft::lsp {
namespace {

using Edits = std::map<Place, Fix>;

std::string without_quotes(const std::string& name) {
  const std::string quoted = to_string(Json(name));
  return quoted.substr(1, quoted.size() - 2);
}

void require_editable(const Span& span, std::string_view name) {
  if (is_standard_file(span.source->name))
    throw Error(fmt::format("`{}` is a name in the standard library", name));
}

const Symbol& renamable_symbol(const Request& request, const std::optional<Mention>& mention) {
  if (!mention) throw Error("only a node, an input, a var, a block or a dimension can be renamed");
  const Symbol& symbol = request.analysis.index()->symbol(*mention);
  if (!symbol.is_named)
    throw Error(fmt::format("`{}` is a default name; write one in its place", symbol.name));
  if (symbol.kind == Symbol::Kind::dimension && symbol.name == batch_name)
    throw Error("`batch` is the dimension that training slices, so it keeps its name");
  require_editable(symbol.definition, symbol.name);
  return symbol;
}

void require_valid_name(const std::string& name, Symbol::Kind kind) {
  if (kind == Symbol::Kind::dimension && name == batch_name)
    throw Error("`batch` is the dimension that training slices");
  if ((kind == Symbol::Kind::var || kind == Symbol::Kind::dimension) && !is_word(name))
    throw Error(fmt::format("`{}` must be letters, digits and `_`, with no digit first", name));
  if (const std::string fault = name_fault(name); !fault.empty()) throw Error(fault);
}

/// Opens the request's file and all that may see the definition, and returns their names.
std::set<std::string> open_concerned(const Request& request, const Span& definition,
                                     Workspace& copy) {
  for (const auto& [name, buffer] : request.workspace.buffers())
    copy.open(buffer.uri, buffer.text.text());
  std::set<std::string> names = {request.buffer.name};
  const std::string& file = definition.source->name;
  if (!file.starts_with('/')) return names;
  FileTexts texts = possible_readers(file, request.workspace);
  texts.emplace(file, definition.source->text);
  for (auto& [path, text] : texts) {
    if (!copy.named(path.native())) copy.open(uri_of_path(path), std::move(text));
    names.insert(path);
  }
  return names;
}

/// Symbols that share a mention change together, as the vars of two blocks do that one node may
/// use. Returns whether it found more.
bool add_mentions(const Index& index, const std::string& text, Edits& edits) {
  const size_t known = edits.size();
  const SymbolTable& table = index.table();
  std::set<size_t> renamed;
  for (size_t symbol = 0; symbol < table.symbols.size(); ++symbol) {
    if (table.symbols[symbol].is_named && edits.contains(table.symbols[symbol].definition))
      renamed.insert(symbol);
  }
  for (const Mention& mention : table.mentions) {
    if (index.symbol(mention).is_named && edits.contains(mention.span))
      renamed.insert(mention.symbol);
  }
  const auto add = [&](const Span& span) { edits.emplace(span, Fix{.span = span, .text = text}); };
  for (const size_t symbol : renamed) add(table.symbols[symbol].definition);
  for (const Mention& mention : table.mentions) {
    if (renamed.contains(mention.symbol)) add(mention.span);
  }
  return edits.size() > known;
}

/// A node without a name is named after its `op`, so `residual_0` follows the block `residual`.
void add_default_names(const Index& index, const Edits& renamed, const std::string& text,
                       Edits& edits) {
  for (const Mention& mention : index.table().mentions) {
    const Symbol& symbol = index.symbol(mention);
    if (symbol.is_named || !(*symbol.entry->written)["op"].is_text()) continue;
    const Json& op = (*symbol.entry->written)["op"];
    if (!renamed.contains(span_within(op.span, op.text().starts_with('$') ? 1 : 0, 0))) continue;
    const std::string_view number = symbol.name.substr(symbol.name.rfind('_'));
    edits.emplace(mention.span, Fix{.span = mention.span, .text = text + std::string(number)});
  }
}

/// A member of `blocks` names the block in the other file by its key, unless it has `block`. So it
/// needs that key once one of the two names changes.
void add_imports(const Index& index, const Edits& renamed, const std::string& old_name,
                 const std::string& name, Edits& edits) {
  for (const BlockLink& link : index.links()) {
    if (!link.name) continue;
    const bool moves_target = renamed.contains(name_span_of(link.target));
    const bool moves_key = renamed.contains(name_span_of(link.key));
    const bool is_named_by_key = Place(link.name) == link.key;
    if (is_named_by_key ? moves_target == moves_key : !moves_target) continue;
    const Json& file = link.written.is_text() ? link.written : link.written["file"];
    const Object import{{"file", file}, {"block", moves_target ? name : old_name}};
    edits.emplace(link.written.span, Fix{.span = link.written.span, .text = to_string(import)});
  }
}

Edits edits_for(const Symbol& symbol, const std::string& name,
                const std::vector<const Index*>& indexes) {
  const std::string text = without_quotes(name);
  Edits renamed = {{symbol.definition, {.span = symbol.definition, .text = text}}};
  while (std::ranges::any_of(
      indexes, [&](const Index* index) { return add_mentions(*index, text, renamed); })) {
  }
  Edits edits = renamed;
  for (const Index* index : indexes) {
    add_default_names(*index, renamed, text, edits);
    add_imports(*index, renamed, std::string(symbol.name), name, edits);
  }
  for (const auto& [place, edit] : edits) require_editable(edit.span, symbol.name);
  return edits;
}

void open_edited(const Edits& edits, Workspace& before, Workspace& after) {
  std::map<std::string, std::pair<std::string, std::string>> files;  // A URI and a text, by name.
  for (const auto& [place, edit] : edits | std::views::reverse) {
    const Source& source = *edit.span.source;
    if (!files.contains(source.name)) files[source.name] = {before.uri_of(source), source.text};
    files[source.name].second.replace(edit.span.begin, edit.span.end - edit.span.begin, edit.text);
  }
  for (const auto& [name, buffer] : before.buffers())
    files.try_emplace(name, buffer.uri, buffer.text.text());
  for (auto& [name, file] : files) after.open(file.first, std::move(file.second));
}

/// What no rename may change: the symbol that each name stands for, the op of each node, and the
/// weights that each pattern takes.
std::vector<size_t> meaning_of(Analysis& analysis) {
  if (!analysis.index()) return {};
  const SymbolTable& table = analysis.index()->table();
  std::vector<size_t> meaning = {table.symbols.size()};
  for (const Mention& mention : table.mentions) meaning.push_back(mention.symbol);
  const std::vector<const Node*> weights = analysis.network().graph.nodes_of(OpId::variable);
  for (const std::string& pattern : table.patterns) {
    for (const Node* weight : weights) meaning.push_back(group_matches(pattern, weight->name()));
  }
  return meaning;
}

void require_same_meaning(Analysis& before, Analysis& after, const std::string& name) {
  const std::string file = std::filesystem::path(before.file()).filename();
  const auto errors_of = [](const Analysis& analysis) {
    return std::ranges::count(analysis.diagnostics(), Severity::error, &Diagnostic::severity);
  };
  for (const Diagnostic& fault : after.diagnostics()) {
    const bool is_new =
        std::ranges::count(before.diagnostics(), fault.message, &Diagnostic::message) == 0;
    if (is_new && errors_of(after) > errors_of(before))
      throw Error(fmt::format("that would break `{}`: {}", file, fault.message));
  }
  if (meaning_of(before) != meaning_of(after)) {
    throw Error(fmt::format(
        "with `{}`, another name or a pattern in `{}` would stand for something else", name, file));
  }
}

}  // namespace

Json prepare_rename(const Request& request) {
  const std::optional<Mention> mention = request.mention();
  renamable_symbol(request, mention);
  return request.locator.range(mention->span);
}

Json rename_symbol(const Request& request) {
  const std::string& name = text_param(request.params, "newName");
  const std::optional<Mention> mention = request.mention();
  const Symbol& symbol = renamable_symbol(request, mention);
  require_valid_name(name, symbol.kind);

  Workspace before(request.workspace.standard_folder());
  const std::set<std::string> files = open_concerned(request, symbol.definition, before);
  std::vector<const Index*> indexes;
  for (const std::string& file : files) {
    if (const Index* index = before.analysis(file).index()) indexes.push_back(index);
  }
  const Edits edits = edits_for(symbol, name, indexes);

  Workspace after(request.workspace.standard_folder());
  open_edited(edits, before, after);
  for (const std::string& file : files)
    require_same_meaning(before.analysis(file), after.analysis(file), name);
  const auto fixes = std::views::values(edits);
  return request.locator.workspace_edit({fixes.begin(), fixes.end()});
}

}  // namespace dagweft::lsp
