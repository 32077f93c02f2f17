// Programs share what their setups derive from weights, and derive it again only after a change.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/backend/onednn/executor/setup.hpp>
#include <dagweft/backend/onednn/executor/threads.hpp>
#include <dagweft/backend/onednn/lowering/lower.hpp>
#include <dagweft/backend/onednn/rewrites/prepare.hpp>
#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

/// Its weights are folded, transformed for Winograd, and packed for a convolution and a matmul.
Trial packing_trial(int64_t batch) {
  return {model_of(R"(["batch", 32, 12, 12])", R"(
      {"name": "a", "op": "conv2d", "out_channels": 32, "kernel_size": 3, "padding": 1},
      {"op": "batch_norm"}, {"op": "tanh"},
      {"name": "b", "op": "conv2d", "out_channels": 32, "kernel_size": 5}, {"op": "tanh"},
      {"op": "flatten", "start_dim": 2}, {"name": "c", "op": "linear", "out_features": 512},
      {"op": "tanh"}, {"name": "d", "op": "linear", "out_features": 512})"),
          Mode::inference, batch};
}

Graph inference_graph(const Trial& trial) {
  return trial.graph([](const Graph&, const Node&) { return true; });
}

struct PlannedSetup {
  PlannedSetup(int64_t batch, onednn::Variables& variables, onednn::SharedBuffers& shared)
      : plan(onednn::lower(onednn::prepare(inference_graph(packing_trial(batch))), variables,
                           {.threads = 1})),
        setup(plan,
              plan_memory(plan, schedule(plan), std::vector<int64_t>(plan.tasks.size()), true),
              variables, shared) {}

  std::set<std::string> stale_layers() const {
    std::set<std::string> paths;
    const std::vector<bool> stale = setup.stale_tasks();
    for (size_t task = 0; task < stale.size(); ++task) {
      if (stale[task]) paths.insert(plan.tasks[task].origins[0].origin->path);
    }
    return paths;
  }

  onednn::Plan plan;
  onednn::Setup setup;
};

TEST_CASE("setup: a second program packs nothing, until a weight of its own changes") {
  const onednn::SerialOneDnn serial;
  onednn::Variables variables;
  onednn::SharedBuffers shared;
  std::optional<PlannedSetup> first(std::in_place, 16, variables, shared);
  CHECK(first->stale_layers().contains("b"));
  first->setup.mark_up_to_date();

  const PlannedSetup second(24, variables, shared);
  first.reset();
  CHECK(second.stale_layers().empty());
  variables.record_change(variables.declare("b.weight", {32, 32, 5, 5}, DType::float32));
  CHECK(second.stale_layers() == std::set<std::string>{"b"});
}

TEST_CASE("setup: programs of many sizes stay right as weights are rewritten between their runs") {
  for (const int threads : {1, 2, 3}) {
    const auto backend = make_onednn_backend(
        {.threads = threads, .poison_dead_buffers = true, .split_small_work = true});
    std::vector<Trial> trials;
    std::vector<std::unique_ptr<Program>> programs;
    for (const int64_t batch : {1, 2, 7}) {
      programs.push_back(
          backend->compile(inference_graph(trials.emplace_back(packing_trial(batch)))));
    }
    Arrays weights = trials[0].variables;
    for (const auto& [name, values] : weights) backend->write(name, values);
    size_t turn = 0;
    for (const auto& [name, values] : trials[1].variables) {
      backend->write(name, weights[name] = values);
      Trial trial = trials[++turn % trials.size()];
      trial.variables = weights;
      INFO(name, " on ", threads, " threads");
      CHECK(mismatch(programs[turn % trials.size()]->run(trial.inputs),
                     trial.run(*make_onednn_backend({.threads = 1})), rounding) == "");
    }
  }
}

}  // namespace
}  // namespace dagweft::test
