#include <fmt/format.h>

#include <climits>

#include <dagweft/api/jobs/inspect.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

Json shape_as_written(const Shape& shape) {
  Json::List dims;
  for (const Dim& dim : shape) dims.push_back(dim.fixed() ? Json(dim.size) : Json(to_string(dim)));
  return dims;
}

Json layer_json(const ModelSummary::Layer& layer) {
  Object node = {{"name", layer.path}, {"op", layer.op}, {"depth", layer.depth}};
  if (layer.output) {
    node.set("shape", shape_as_written(layer.output->shape));
    node.set("dtype", to_string(layer.output->dtype));
  }
  node.set("parameters", layer.parameters);
  node.set("flops", layer.flops);
  return node;
}

Json summary_json(const ModelSummary& summary) {
  Object json = {{"name", summary.name},
                 {"batch_size", summary.batch_size},
                 {"parameters", summary.parameters},
                 {"trainable_parameters", summary.trainable_parameters},
                 {"flops", summary.flops}};
  std::vector<Member> weights;
  weights.reserve(summary.weights.size());
  for (const auto& [name, shape] : summary.weights) weights.push_back({name, shape});
  json.set("weights", Object(std::move(weights)));
  if (const auto& training = summary.training) {
    json.set("step_flops", training->step_flops);
    json.set("threads", training->threads);
    json.set("memory_mb", to_mebibytes(training->bytes()));
    json.set("variables_mb", to_mebibytes(training->variable_bytes));
    json.set("arena_mb", to_mebibytes(training->arena_bytes));
  }
  Json::List nodes;
  for (const ModelSummary::Layer& layer : summary.layers) nodes.push_back(layer_json(layer));
  json.set("nodes", std::move(nodes));
  return json;
}

void print_layers(const ModelSummary& summary) {
  std::vector<Row> rows = {{"node", "op", "output", "parameters", "FLOPs"}};
  for (const ModelSummary::Layer& layer : summary.layers) {
    rows.push_back({std::string(2 * layer.depth, ' ') + layer.path,
                    layer.op + (layer.frozen && layer.parameters > 0 ? " (frozen)" : ""),
                    layer.output ? to_string(*layer.output) : "",
                    layer.parameters > 0 ? with_commas(layer.parameters) : "",
                    layer.flops > 0 ? with_prefix(layer.flops) : ""});
  }
  rows.emplace_back();
  print_table(rows, "<<<>>");
}

void print_totals(const ModelSummary& summary) {
  std::vector<Row> rows = {
      {"parameters", fmt::format("{} ({} trainable)", with_commas(summary.parameters),
                                 with_commas(summary.trainable_parameters))},
      {"forward pass",
       fmt::format("{}FLOPs for a batch of {}", with_prefix(summary.flops), summary.batch_size)}};
  if (const auto& training = summary.training) {
    rows.push_back({"training step", with_prefix(training->step_flops) + "FLOPs"});
    rows.push_back(
        {"training memory",
         fmt::format("{:.0f} MiB besides the data: {:.1f} weights and optimizer, {:.1f} "
                     "activations, {:.1f} program",
                     to_mebibytes(training->bytes()), to_mebibytes(training->variable_bytes),
                     to_mebibytes(training->arena_bytes), to_mebibytes(training->program_bytes))});
  }
  print_table(rows, "<<");
}

int run_summary(const Arguments& arguments) {
  const ModelSummary summary =
      summarize(model_from(arguments), arguments.count("depth", INT_MAX), job_from(arguments));
  if (arguments.has("json")) {
    print_json(summary_json(summary));
  } else {
    print_layers(summary);
    print_totals(summary);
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
