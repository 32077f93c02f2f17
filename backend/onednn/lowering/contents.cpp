#include <dagweft/backend/onednn/lowering/contents.hpp>

#include <fmt/format.h>

#include <dagweft/ir/op.hpp>

namespace dagweft::onednn {

std::string derived_contents(std::string recipe, std::span<const std::string> sources) {
  // A value that is read twice doubles the length, so long chains are left without a name.
  constexpr size_t longest = 1 << 14;
  for (const std::string& source : sources) {
    if (source.empty() || recipe.size() + source.size() > longest) return {};
    recipe += fmt::format(" {}:{}", source.size(), source);
  }
  return recipe;
}

std::vector<std::string> contents_of_values(const Graph& graph, const Uses& uses) {
  std::vector<std::string> names(graph.value_count());
  for (const Node& node : graph.nodes()) {
    const Value value = node.outputs[0];
    if (uses.varies(value)) continue;
    if (node.is(OpId::variable)) names[value.id] = node.name();
    if (!node.is(OpId::full) && !node.op->traits.elementwise && !node.op->traits.view) continue;
    std::vector<std::string> sources;
    sources.reserve(node.inputs.size());
    for (const Value input : node.inputs) sources.push_back(names[input.id]);
    names[value.id] =
        derived_contents(fmt::format("{}{}", node.op->name, to_string(node.attributes)), sources);
  }
  return names;
}

}  // namespace dagweft::onednn
