#include <algorithm>

#include <dagweft/lsp/features/features.hpp>

namespace dagweft::lsp {
namespace {

uint32_t offset_in_source(const Request& request, const Json& position) {
  const size_t offset = request.buffer.text.offset_of(read_position(position));
  return std::min(offset - std::min(offset, request.buffer.mark_size()),
                  request.analysis.syntax().source->text.size());
}

}  // namespace

uint32_t Request::offset() const { return offset_in_source(*this, params["position"]); }

Span Request::span() const {
  return {analysis.syntax().source, offset_in_source(*this, params["range"]["start"]),
          offset_in_source(*this, params["range"]["end"])};
}

std::optional<Mention> Request::mention() const {
  const uint32_t at = offset();
  return analysis.index() ? analysis.index()->mention_at(analysis.file(), at) : std::nullopt;
}

Json Request::markup(std::string markdown) const {
  return Object{{"kind", shows_markdown ? "markdown" : "plaintext"},
                {"value", std::move(markdown)}};
}

}  // namespace dagweft::lsp
