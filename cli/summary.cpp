#include <fmt/format.h>

#include <climits>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/train/sizing/footprint.hpp>

namespace dagweft::cli {
namespace {

Json shape_as_written(const Shape& shape) {
  Json::List dims;
  for (const Dim& dim : shape) dims.push_back(dim.fixed() ? Json(dim.size) : Json(dim.name));
  return dims;
}

Json summary_json(const LoadedModel& loaded, const Footprint& footprint, int depth) {
  const Network& network = loaded.network();
  Json::List nodes;
  for (size_t index = 0; index < network.parts.size(); ++index) {
    const LayerInstance& part = network.parts[index];
    const PartFootprint& own = footprint.parts[index];
    if (own.depth > depth) continue;
    Object node = {{"name", part.origin->path}, {"op", part.origin->op}, {"depth", own.depth}};
    if (!part.outputs.empty()) {
      node.set("shape", shape_as_written(network.graph.type(part.outputs[0]).shape));
      node.set("dtype", to_string(network.graph.type(part.outputs[0]).dtype));
    }
    node.set("parameters", own.parameters);
    node.set("flops", own.flops);
    nodes.emplace_back(std::move(node));
  }
  Object summary = {{"name", network.name},
                    {"batch_size", loaded.batch_size()},
                    {"parameters", footprint.parameters},
                    {"trainable_parameters", footprint.trainable_parameters},
                    {"flops", footprint.flops}};
  std::vector<Member> weights;
  for (const ArrayEntry& entry : loaded.weight_entries())
    weights.push_back({entry.name, entry.shape});
  summary.set("weights", Object(std::move(weights)));
  if (const auto& training = footprint.training) {
    summary.set("step_flops", training->step_flops);
    summary.set("threads", training->threads);
    summary.set("memory_mb", to_mebibytes(training->bytes()));
    summary.set("variables_mb",
                to_mebibytes(training->variable_bytes + training->best_weight_bytes));
    summary.set("arena_mb", to_mebibytes(training->arena_bytes));
  }
  summary.set("nodes", std::move(nodes));
  return summary;
}

void print_parts(const Network& network, const Footprint& footprint, int depth) {
  std::vector<Row> rows = {{"node", "op", "output", "parameters", "FLOPs"}};
  for (size_t index = 0; index < network.parts.size(); ++index) {
    const LayerInstance& part = network.parts[index];
    const PartFootprint& own = footprint.parts[index];
    if (own.depth > depth) continue;
    rows.push_back({std::string(2 * own.depth, ' ') + part.origin->path,
                    part.origin->op + (part.frozen && own.parameters > 0 ? " (frozen)" : ""),
                    part.outputs.empty() ? "" : to_string(network.graph.type(part.outputs[0])),
                    own.parameters > 0 ? with_commas(own.parameters) : "",
                    own.flops > 0 ? with_prefix(own.flops) : ""});
  }
  rows.emplace_back();
  print_table(rows, "<<<>>");
}

void print_totals(const LoadedModel& loaded, const Footprint& footprint) {
  std::vector<Row> rows = {
      {"parameters", fmt::format("{} ({} trainable)", with_commas(footprint.parameters),
                                 with_commas(footprint.trainable_parameters))},
      {"forward pass", fmt::format("{}FLOPs for a batch of {}", with_prefix(footprint.flops),
                                   loaded.batch_size())}};
  if (const auto& training = footprint.training) {
    rows.push_back({"training step", with_prefix(training->step_flops) + "FLOPs"});
    rows.push_back(
        {"training memory",
         fmt::format("{:.0f} MiB besides the data: {:.1f} weights and optimizer, {:.1f} "
                     "activations, {:.1f} program",
                     to_mebibytes(training->bytes()),
                     to_mebibytes(training->variable_bytes + training->best_weight_bytes),
                     to_mebibytes(training->arena_bytes), to_mebibytes(training->program_bytes))});
  }
  print_table(rows, "<<");
}

int run_summary(const Arguments& arguments) {
  LoadedModel loaded = instance_from(arguments, job_from(arguments));
  const Footprint footprint = measure_footprint(loaded);
  const int depth = arguments.count("depth", INT_MAX);
  if (arguments.has("json")) {
    print_json(summary_json(loaded, footprint, depth));
  } else {
    print_parts(loaded.network(), footprint, depth);
    print_totals(loaded, footprint);
  }
  return 0;
}

}  // namespace

Command summary_command() {
  return {"summary",
          "Show shapes, parameters, FLOPs, and the memory that training will take.",
          {model_option(),
           {"--depth", "N", "Levels of blocks and repeats to open.", Option::Kind::level},
           json_option(),
           size_option(),
           set_option(),
           threads_option()},
          run_summary};
}

}  // namespace dagweft::cli
