// Each node's shape, after the node.

#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/lsp/features/features.hpp>
#include <dagweft/lsp/features/prose.hpp>

namespace dagweft::lsp {
namespace {

constexpr size_t most_hinted_uses = 3;

/// By the offset at which a node ends, the different types that its uses have.
using TypesByEnd = std::map<uint32_t, std::vector<std::string>>;

void collect_types(const Network& network, const Span& asked, TypesByEnd& found) {
  using enum LayerInstance::Kind;
  for (size_t index = 0; index < network.parts.size(); ++index) {
    const LayerInstance& part = network.parts[index];
    const Span& span = part.origin->span;
    const bool is_node = part.kind == op || part.kind == block || part.kind == repeat;
    const bool is_copy = part.parent && network.parts[*part.parent].kind == repeat;
    if (!is_node || is_copy || part.outputs.empty() ||
        !contains(asked, {span.source, span.end, span.end}))
      continue;
    std::vector<std::string>& types = found[span.end];
    if (types.size() > most_hinted_uses) continue;
    std::string type = output_types(network, index);
    if (std::ranges::count(types, type) == 0) types.push_back(std::move(type));
  }
}

}  // namespace

Json inlay_hints(const Request& request) {
  const Span asked = request.span();
  request.buffer.shows_hints = true;
  TypesByEnd found;
  collect_types(request.analysis.network(), asked, found);
  for (const Analysis* user : request.workspace.users_of(request.buffer))
    collect_types(user->network(), asked, found);
  Json::List hints;
  for (auto& [end, types] : found) {
    if (types.size() > most_hinted_uses) types.back() = "…";
    const bool has_comma = asked.source->text[end] == ',';
    hints.emplace_back(
        Object{{"position", request.locator.position(asked, end + (has_comma ? 1 : 0))},
               {"label", fmt::to_string(fmt::join(types, " | "))},
               {"kind", 1},
               {"paddingLeft", true}});
  }
  return hints;
}

}  // namespace dagweft::lsp
