// What the compiler makes of the benchmark's workloads.

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include <dagweft/backend/backend.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/support/cores.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft {
namespace {

struct Planned : ProgramReport {
  explicit Planned(const std::string& workload, Mode mode = Mode::training,
                   const BackendOptions& options = {.threads = 2},
                   const decltype(BuildOptions::sizes)& sizes = {}) {
    const Network network = build_network(
        load_document(paths::checkout() + "/bench/" + workload + ".json"), {mode, sizes});
    const auto backend = make_onednn_backend(options);
    const auto keep = [&](const Graph& graph, const Node& node) {
      return backend->keeps(graph, node);
    };
    const Graph step = mode == Mode::training
                           ? training_step(network.graph, *network.loss, {}, network.train, keep)
                           : forward_step(network.graph, network.graph.outputs);
    static_cast<ProgramReport&>(*this) = backend->compile(step)->report();
  }

  int64_t count(std::string_view name) const {
    return std::ranges::count(kernels, name, &KernelReport::name);
  }

  int64_t count_with(std::string_view part,
                     std::string KernelReport::* field = &KernelReport::name) const {
    return std::ranges::count_if(kernels, [&](const KernelReport& kernel) {
      return (kernel.*field).find(part) != std::string::npos;
    });
  }

  /// The ops of the user's nodes for which something is reordered.
  std::multiset<std::string> reordered_for() const {
    std::multiset<std::string> ops;
    for (const KernelReport& kernel : kernels) {
      if (kernel.name == "reorder") ops.insert(kernel.origins[0].origin->op);
    }
    return ops;
  }

  std::set<int> stages_of(std::string_view prefix) const {
    std::set<int> stages;
    for (const KernelReport& kernel : kernels) {
      if (kernel.name.starts_with(prefix)) stages.insert(kernel.stage);
    }
    return stages;
  }
};

TEST_CASE("plan: no workload falls to a reference kernel, or wastes a tenth of its arena") {
  for (const std::string name :
       {"workloads/tabular", "workloads/mlp", "workloads/wide", "workloads/cnn",
        "workloads/resnet20", "workloads/mobile", "workloads/gpt", "workloads/lstm",
        "further/bigru", "further/inception", "further/long_encoder", "further/odd_mlp",
        "further/signal", "further/two_heads", "further/unet", "further/vocabulary"}) {
    CAPTURE(name);
    const Planned plan(name);
    CHECK(plan.count_with("ref", &KernelReport::implementation) == 0);
    CHECK(plan.count("copy") == 0);
    CHECK(plan.arena_bytes <= plan.least_arena_bytes * 11 / 10);
  }
}

TEST_CASE("plan: a report gives layouts, and credits the step's scalars to no node") {
  const Planned plan("workloads/cnn");
  CHECK(plan.count_with("acdb → abcd", &KernelReport::layout) == 1);
  int unowned = 0;
  for (const KernelReport& kernel : plan.kernels) {
    if (kernel.name == "window_max") CHECK(kernel.layout == "acdb");
    unowned += kernel.name == "input" && !kernel.origins[0].origin;
  }
  CHECK(unowned == 2);
  const auto updates_first_layer = [](const KernelReport& kernel) {
    const Provenance& first = kernel.origins[0];
    return first.phase == Phase::update && first.origin && first.origin->path == "conv2d_0";
  };
  CHECK(std::ranges::count_if(plan.kernels, updates_first_layer) == 2);  // Weight and bias.
}

TEST_CASE("plan: dense layers take relu and its mask as post-ops") {
  for (const std::string name : {"tabular", "mlp", "wide"}) {
    CAPTURE(name);
    const Planned plan("workloads/" + name);
    CHECK(plan.count("dense+relu") == 2);
    CHECK(plan.count("dense+relu_backward") == 2);  // The first layer's input has no gradient.
    CHECK(plan.count_with("generated", &KernelReport::implementation) >= 8);
    CHECK(plan.count("softmax_cross_entropy") == 1);
    CHECK(plan.count("dense") == 1);
    CHECK(plan.count("dense_weight_grad") == 3);
    CHECK(plan.count("update") == 7);  // Each parameter in one pass, and Adam's two scalars.
    CHECK(plan.reordered_for().empty());
  }
}

TEST_CASE("plan: a tiny model stays on one thread") {
  CHECK(Planned("workloads/tabular").threads == 1);
  CHECK(Planned("workloads/mlp").threads == 2);
}

TEST_CASE("plan: a large weight's gradient never exists whole, at any thread count") {
  constexpr int64_t largest_weight = 2048 * 2048 * 4;
  CHECK(Planned("workloads/wide").arena_bytes < largest_weight);
  CHECK(Planned("workloads/wide", Mode::training, {.threads = 64}).arena_bytes <
        4 * largest_weight);
}

TEST_CASE("plan: many threads update a large weight in the stage of its input's gradient") {
  const Planned plan("workloads/wide", Mode::training, {.threads = 16});
  const auto is_heaviest = [](const KernelReport& kernel) {
    return kernel.name == "dense_weight_grad" && kernel.origins[0].origin->path == "linear_1";
  };
  CHECK(std::ranges::find_if(plan.kernels, is_heaviest)->stage ==
        *plan.stages_of("dense+relu_backward").rbegin());
}

TEST_CASE("plan: many threads repeat the expansions of a network that outgrows their caches") {
  const auto convolutions = [](int threads, int64_t batch) {
    return Planned("workloads/mobile", Mode::training, {.threads = threads}, {{"batch", batch}})
        .count("convolution");
  };
  const int64_t batch = 64 * core_cache_bytes() >> 20;
  CHECK(convolutions(16, batch) == convolutions(2, batch) + 4);
  for (const int64_t other : {batch / 4, 4 * batch})
    CHECK(convolutions(16, other) == convolutions(2, batch));
}

TEST_CASE("plan: cnn reorders only where it flattens") {
  const Planned plan("workloads/cnn");
  // Into the linear layer, its gradient back to the pooling, and a Winograd filter for backward.
  CHECK(plan.count("reorder") == 3);
  CHECK(plan.reordered_for().count("flatten") == 1);
  CHECK(plan.count("dense+relu") == 1);
  CHECK(plan.count("convolution_input_grad") == 1);
  CHECK(plan.count_with("winograd", &KernelReport::implementation) == 3);
}

TEST_CASE("plan: resnet20 reorders no activation between convolutions") {
  const Planned plan("workloads/resnet20");
  const int64_t winograd_layers = 18;
  CHECK(plan.count_with("winograd", &KernelReport::implementation) == 3 * winograd_layers);
  // Each Winograd filter, for backward.
  CHECK(plan.count("reorder") == winograd_layers);
  for (const std::string_view unfused : {"relu", "relu_backward", "sub"})
    CHECK(plan.count(unfused) == 0);
  CHECK(plan.count_with("relu_backward+sum") == 19);
}

TEST_CASE("plan: without batch norm, forward and backward share a stage") {
  const Planned gpt("workloads/gpt");
  CHECK(gpt.stages_of("attention").size() == 1);
  CHECK(gpt.count("dense+add") == 16);  // Residual sums forward, and sums of gradients backward.
  CHECK(gpt.reordered_for().empty());
  const Planned lstm("workloads/lstm");
  CHECK(lstm.stages_of("lstm") == lstm.stages_of("recurrence_backward"));
}

TEST_CASE("plan: inference folds batch norm and packs its weights once") {
  const Planned plan("workloads/resnet20", Mode::inference);
  CHECK(plan.count_with("sub") + plan.count_with("sqrt") + plan.count("moments") == 0);
  CHECK(plan.count("pack") + plan.count("reorder") == 0);
  CHECK(plan.count_with("convolution+relu") > 0);
}

TEST_CASE("plan: inference holds one packed copy of each weight") {
  const Planned plan("../examples/resnet18/model", Mode::inference, {.threads = 2}, {{"batch", 1}});
  CHECK(plan.arena_bytes < 2 * plan.variable_bytes);
}

TEST_CASE("plan: a memory limit is met by recomputing, or by shorter slices") {
  for (const std::string name : {"workloads/resnet20", "workloads/gpt"}) {
    CAPTURE(name);
    const Planned free(name);
    const int64_t limit = free.variable_bytes + free.arena_bytes / 2;
    const Planned plan(name, Mode::training, {.threads = 2, .memory_limit = limit});
    CHECK(plan.arena_bytes + plan.variable_bytes <= limit);
  }
}

}  // namespace
}  // namespace dagweft
