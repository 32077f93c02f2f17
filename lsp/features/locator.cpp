#include <dagweft/lsp/features/locator.hpp>

#include <dagweft/lsp/protocol/rpc.hpp>

namespace dagweft::lsp {

Locator::File& Locator::file_of(const Span& span) {
  if (const auto known = files_.find(span.source); known != files_.end()) return known->second;
  const Buffer* open = workspace_.named(span.source->name);
  File file{LineIndex(span.source->text), open && open->mark_size() > 0};
  return files_.emplace(span.source, std::move(file)).first->second;
}

const std::string& Locator::uri_of(const Span& span) {
  File& file = file_of(span);
  if (file.uri.empty()) file.uri = workspace_.uri_of(*span.source);
  return file.uri;
}

Json Locator::position(const Span& span, uint32_t offset) {
  const File& file = file_of(span);
  const auto [line, character] = file.lines.position_of(offset);
  return Object{{"line", line}, {"character", character + (line == 0 && file.has_mark ? 1 : 0)}};
}

Json Locator::range(const Span& span) {
  return Object{{"start", position(span, span.begin)}, {"end", position(span, span.end)}};
}

Json Locator::location(const Span& span) {
  return Object{{"uri", uri_of(span)}, {"range", range(span)}};
}

Json Locator::text_edit(const Span& span, std::string_view text) {
  return Object{{"range", range(span)}, {"newText", text}};
}

Json Locator::workspace_edit(const std::vector<Fix>& edits) {
  Object changes;
  for (const Fix& edit : edits) {
    const std::string& uri = uri_of(edit.span);
    if (!changes.find(uri)) changes.set(uri, Json::List());
    changes.find(uri)->value.list().push_back(text_edit(edit.span, edit.text));
  }
  return Object{{"changes", std::move(changes)}};
}

TextPosition read_position(const Json& position) {
  return {count_param(position, "line"), count_param(position, "character")};
}

}  // namespace dagweft::lsp
