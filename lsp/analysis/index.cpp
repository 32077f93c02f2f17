#include <dagweft/lsp/analysis/index.hpp>

#include <algorithm>

#include <dagweft/lsp/analysis/place.hpp>

namespace dagweft::lsp {
namespace {

/// In the order written, which no change of names affects.
void collect_scopes(const Scope& scope, const Json& blocks, std::vector<const Scope*>& scopes) {
  scopes.push_back(&scope);
  for (const Member& block : members_of(blocks)) {
    const auto inner = scope.blocks.find(block.key);
    if (inner != scope.blocks.end()) collect_scopes(*inner->second, block.value["blocks"], scopes);
  }
}

}  // namespace

Index::Index(const Document& document) {
  Diagnostics faults;
  blocks_ = inline_block_files(document.root["blocks"], document.directory, faults,
                               document.load_blocks, &links_);
  const std::vector<LayerInstance> no_parts;
  validator::Reporter ignored(no_parts);
  model_ = std::make_unique<const Scope>(document.root, blocks_, ignored);
  collect_scopes(*model_, blocks_, scopes_);
  table_ = find_symbols(scopes_, flow_.emplace(scopes_));
}

std::optional<Mention> Index::mention_at(std::string_view file, uint32_t offset) const {
  std::optional<Mention> at_edge;
  // The quotes and a var's `$` count as the name's too, unless they are another's.
  const auto is_at = [&](const Mention& mention) {
    const Span& span = mention.span;
    if (!lies_in(span, file) || offset + 1 < span.begin || offset > span.end) return false;
    if (!at_edge) at_edge = mention;
    return offset >= span.begin;
  };
  for (size_t number = 0; number < table_.symbols.size(); ++number) {
    Mention definition{table_.symbols[number].definition, number};
    if (table_.symbols[number].is_named && is_at(definition)) return definition;
  }
  const auto found = std::ranges::find_if(table_.mentions, is_at);
  return found == table_.mentions.end() ? at_edge : *found;
}

Span Index::origin_of(const Span& definition) const {
  Span origin = definition;
  // Files that include each other would never end.
  for (size_t hop = 0; hop < links_.size(); ++hop) {
    const auto link = std::ranges::find_if(
        links_, [&](const BlockLink& other) { return contains(other.key, origin); });
    if (link == links_.end()) break;
    if (!link->name) return {link->target.source, link->target.begin, link->target.begin};
    origin = name_span_of(link->target);
  }
  return origin;
}

const Entry* entry_of(const Json& node, const Scope& scope) {
  const auto found = std::ranges::find_if(scope.entries, [&](const Entry& entry) {
    return entry.kind == LayerInstance::Kind::op && entry.written->span.begin == node.span.begin;
  });
  return found == scope.entries.end() ? nullptr : &*found;
}

Span name_span_of(const Span& quoted) {
  const bool has_quotes = quoted && quoted.end - quoted.begin >= 2 &&
                          quoted.source->text[quoted.begin] == '"' &&
                          quoted.source->text[quoted.end - 1] == '"';
  return has_quotes ? Span{quoted.source, quoted.begin + 1, quoted.end - 1} : quoted;
}

}  // namespace dagweft::lsp
