// From a name to its definition, and back.

#include <dagweft/lsp/features/features.hpp>

namespace dagweft::lsp {

Json definition(const Request& request) {
  const std::optional<Mention> mention = request.mention();
  const Index* index = request.analysis.index();
  if (!index) return {};
  if (mention)
    return request.locator.location(index->origin_of(index->symbol(*mention).definition));
  const Span caret{request.analysis.syntax().source, request.offset(), request.offset()};
  for (const BlockLink& link : index->links()) {
    if (contains(link.written.span, caret))
      return request.locator.location(index->origin_of(link.key));
  }
  return {};
}

Json references(const Request& request) {
  const std::optional<Mention> mention = request.mention();
  if (!mention) return {};
  const Span& defined = request.analysis.index()->symbol(*mention).definition;
  std::map<Place, Span> found;
  if (request.params["context"]["includeDeclaration"] == Json(true)) found[defined] = defined;
  std::vector<Analysis*> analyses = request.workspace.users_of(request.buffer);
  analyses.push_back(&request.analysis);
  for (Analysis* analysis : analyses) {
    const Index* index = analysis->index();
    if (!index) continue;
    for (const Mention& other : index->table().mentions) {
      const Symbol& symbol = index->symbol(other);
      const bool is_imported = symbol.kind == Symbol::Kind::block &&
                               Place(index->origin_of(symbol.definition)) == defined;
      if (is_imported || Place(symbol.definition) == defined) found[other.span] = other.span;
    }
  }
  Json::List locations;
  for (const auto& [place, span] : found) locations.push_back(request.locator.location(span));
  return locations;
}

}  // namespace dagweft::lsp
