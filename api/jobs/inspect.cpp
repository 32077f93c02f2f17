#include <dagweft/api/jobs/inspect.hpp>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/train/settings_check.hpp>
#include <dagweft/train/sizing/footprint.hpp>

namespace dagweft {
namespace {

std::vector<ModelSummary::Layer> layers_of(const Network& network, const Footprint& footprint,
                                           int depth) {
  std::vector<ModelSummary::Layer> layers;
  for (size_t index = 0; index < network.parts.size(); ++index) {
    const LayerInstance& part = network.parts[index];
    const PartFootprint& own = footprint.parts[index];
    if (own.depth > depth) continue;
    layers.push_back({.path = part.origin->path,
                      .op = part.origin->op,
                      .depth = own.depth,
                      .parameters = own.parameters,
                      .flops = own.flops,
                      .frozen = part.frozen});
    if (!part.outputs.empty()) layers.back().output = network.graph.type(part.outputs[0]);
  }
  return layers;
}

ModelSummary::Training summary_of(const TrainingFootprint& training) {
  return {.step_flops = training.step_flops,
          .threads = training.threads,
          .variable_bytes = training.variable_bytes + training.best_weight_bytes,
          .arena_bytes = training.arena_bytes,
          .program_bytes = training.program_bytes};
}

}  // namespace

CheckResult check_source(const ModelSource& source) try {
  const StoredModel model = open_requested(source);
  std::vector<Requirement> requirements;
  CheckResult result{check_model(model.document, model.facts.fitted, &requirements)};
  for (const Requirement& requirement : requirements) {
    result.constraints.push_back({requirement.text, requirement.origin->path});
  }
  return result;
} catch (const Error& error) {
  return {error.diagnostics()};
}

ModelSummary summarize(const ModelSource& source, int depth, const JobOptions& job) {
  LoadedModel loaded = load_for_training(open_requested(source), session_of(job));
  job.listener.warn(loaded.network().diagnostics);
  const Footprint footprint = measure_footprint(loaded);
  ModelSummary summary{.name = loaded.network().name,
                       .batch_size = loaded.batch_size(),
                       .parameters = footprint.parameters,
                       .trainable_parameters = footprint.trainable_parameters,
                       .flops = footprint.flops,
                       .layers = layers_of(loaded.network(), footprint, depth)};
  for (const ArrayEntry& entry : loaded.weight_entries())
    summary.weights.emplace_back(entry.name, entry.shape);
  if (footprint.training) summary.training = summary_of(*footprint.training);
  return summary;
}

}  // namespace dagweft
