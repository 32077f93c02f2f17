#include <dagweft/train/sizing/footprint.hpp>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/runtime/memory.hpp>

namespace dagweft {
namespace {

/// Pages of the libraries' code, and the threads' stacks.
constexpr int64_t bytes_touched_by_running = 4 << 20;

}  // namespace

TrainingFootprint training_footprint(LoadedModel& loaded) {
  Stepper stepper(loaded);
  TrainingFootprint training{.step_flops = step_flops(loaded, stepper)};
  std::set<std::string> changed;
  std::set<std::string> counted;
  for (size_t loss = 0; loss < stepper.loss_count(); ++loss) {
    const Graph step = loaded.ranks().part_of(stepper.graph(loaded.batch_size(), true, {}, loss));
    const ProgramReport report = loaded.plan(step);
    training.variable_bytes += report.variable_bytes;
    for (const Node* variable : step.nodes_of(OpId::variable)) {
      const TensorType& type = step.type(variable->outputs[0]);
      if (!counted.insert(variable->name()).second)
        training.variable_bytes -= type.elements() * size_of(type.dtype);
    }
    training.arena_bytes = std::max(training.arena_bytes, report.arena_bytes);
    training.threads = std::max(training.threads, report.threads);
    changed.merge(variables_changed_by(step));
  }
  training.program_bytes = resident_bytes() + bytes_touched_by_running;
  if (loaded.settings()["early_stopping"].is_object()) {
    for (const ArrayEntry& weight : loaded.weight_entries()) {
      if (!changed.contains(weight.name)) continue;
      training.best_weight_bytes += product(weight.shape) * size_of(weight.dtype);
    }
  }
  return training;
}

Footprint measure_footprint(LoadedModel& loaded) {
  const Network& network = loaded.network();
  Footprint footprint{.parts = part_footprints(network), .flops = total_flops(network.graph)};
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    const int64_t elements = network.graph.type(variable->outputs[0]).elements();
    if (attr::Variable(*variable).role() == attr::Role::parameter) footprint.parameters += elements;
    if (attr::Variable(*variable).trainable()) footprint.trainable_parameters += elements;
  }
  if (network.loss) footprint.training = training_footprint(loaded);
  return footprint;
}

double total_flops(const Graph& graph) {
  double total = 0;
  for (const Node& node : graph.nodes()) total += flops(graph, node);
  return total;
}

double step_flops(const LoadedModel& loaded, Stepper& stepper) {
  const int64_t rows = loaded.batch_size();
  const double gathering = loaded.settings()["accumulate"].number() - 1;
  double total = 0;
  for (size_t loss = 0; loss < stepper.loss_count(); ++loss) {
    total += total_flops(stepper.graph(rows, true, {}, loss));
    if (gathering > 0) total += gathering * total_flops(stepper.graph(rows, false, {}, loss));
  }
  return total;
}

}  // namespace dagweft
