#include <dagweft/ir/model/part_footprint.hpp>

#include <unordered_map>

#include <dagweft/ir/attributes.hpp>

namespace dagweft {

std::vector<PartFootprint> part_footprints(const Network& network) {
  const Graph& graph = network.graph;
  std::unordered_map<const Origin*, double> flops_by_origin;
  for (const Node& node : graph.nodes()) {
    flops_by_origin[node.provenance.origin.get()] += flops(graph, node);
  }
  std::vector<PartFootprint> parts;
  for (const LayerInstance& part : network.parts) {
    PartFootprint own{.depth = part.parent ? parts[*part.parent].depth + 1 : 0,
                      .flops = flops_by_origin[part.origin.get()]};
    for (const Value variable : part.variables) {
      if (attr::Variable(graph.producer(variable)).role() != attr::Role::parameter) continue;
      own.parameters += graph.type(variable).elements();
    }
    parts.push_back(own);
  }
  for (size_t index = parts.size(); index-- > 0;) {
    const std::optional<size_t>& parent = network.parts[index].parent;
    if (!parent) continue;
    parts[*parent].parameters += parts[index].parameters;
    parts[*parent].flops += parts[index].flops;
  }
  return parts;
}

}  // namespace dagweft
