#include <dagweft/train/footprint.hpp>

#include <algorithm>
#include <unordered_map>

#include <dagweft/train/memory.hpp>

namespace dagweft {
namespace {

/// Pages of the libraries' code, and the threads' stacks.
constexpr int64_t bytes_touched_by_running = 4 << 20;

std::vector<PartFootprint> part_footprints(const Network& network) {
  const Graph& graph = network.graph;
  std::unordered_map<const Origin*, double> flops_by_origin;
  for (const Node& node : graph.nodes()) {
    flops_by_origin[node.provenance.origin.get()] += flops(graph, node);
  }
  std::vector<PartFootprint> parts;
  for (const Part& part : network.parts) {
    PartFootprint own{.depth = part.parent ? parts[*part.parent].depth + 1 : 0,
                      .flops = flops_by_origin[part.origin.get()]};
    for (const Value variable : part.variables) {
      if (graph.producer(variable)["role"].text() != "parameter") continue;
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

}  // namespace

TrainingFootprint training_footprint(Instance& instance) {
  Stepper stepper(instance);
  const ProgramReport report = instance.plan(stepper.graph(instance.batch_size()));
  TrainingFootprint training{.step_flops = step_flops(instance, stepper),
                             .variable_bytes = report.variable_bytes,
                             .arena_bytes = report.arena_bytes,
                             .program_bytes = resident_bytes() + bytes_touched_by_running,
                             .threads = report.threads};
  if (instance.settings()["early_stopping"].is_object()) {
    for (const ArrayEntry& weight : instance.weight_entries()) {
      training.best_weight_bytes += product(weight.shape) * element_bytes;
    }
  }
  return training;
}

Footprint measure_footprint(Instance& instance) {
  const Network& network = instance.network();
  Footprint footprint{.parts = part_footprints(network), .flops = total_flops(network.graph)};
  for (const Node* variable : network.graph.nodes_of("variable")) {
    const int64_t elements = network.graph.type(variable->outputs[0]).elements();
    if ((*variable)["role"].text() == "parameter") footprint.parameters += elements;
    if ((*variable)["trainable"].boolean()) footprint.trainable_parameters += elements;
  }
  if (network.loss) footprint.training = training_footprint(instance);
  return footprint;
}

double total_flops(const Graph& graph) {
  double total = 0;
  for (const Node& node : graph.nodes()) total += flops(graph, node);
  return total;
}

double step_flops(const Instance& instance, Stepper& stepper) {
  const int64_t rows = instance.batch_size();
  const double gathering = instance.settings()["accumulate"].number() - 1;
  return total_flops(stepper.graph(rows)) +
         (gathering > 0 ? gathering * total_flops(stepper.graph(rows, false)) : 0);
}

}  // namespace dagweft
