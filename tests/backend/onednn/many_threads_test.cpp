// Schedules for many threads, of made-up tasks and of models.

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <set>

#include <dagweft/backend/onednn/schedule/schedule.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

using onednn::Access;
using onednn::Group;
using onednn::Plan;
using onednn::Split;

constexpr Split on_one_thread;

Split by_rows(int64_t extent) { return {Split::Kind::rows, extent}; }

/// Adds a task that reads the whole results of those tasks. Its own has the task's number.
size_t add_task(Plan& plan, const char* name, Split split, double flops,
                const std::vector<size_t>& inputs = {}) {
  onednn::Task task{.name = name, .split = split, .min_rows = 64, .flops = flops};
  for (const size_t input : inputs) task.operands.push_back({input, Access::whole});
  task.operands.push_back({plan.buffers.size(), Access::sliced, true});
  plan.buffers.push_back({.bytes = 4 * split.extent});
  plan.tasks.push_back(task);
  return plan.tasks.size() - 1;
}

/// What one thread does in a stage.
struct Workload {
  double flops = 0;
  int groups = 0;
};

/// It also checks that the threads take each row just once.
std::vector<Workload> workloads_of(const Plan& plan, const onednn::Stage& stage) {
  std::vector<Workload> loads(plan.threads);
  for (const Group& group : stage.groups) {
    int64_t next = 0;
    for (int thread = 0; thread < plan.threads; ++thread) {
      const onednn::Rows share = share_of(group, thread, plan.threads);
      if (share.count == 0) continue;
      CHECK(share.first == next);
      CHECK(share.count > 0);
      next += share.count;
      ++loads[thread].groups;
      for (const size_t task : group.tasks)
        loads[thread].flops += plan.tasks[task].flops * share.count / group.split.extent;
    }
    CHECK(next == group.split.extent);
  }
  return loads;
}

double most_flops(const std::vector<Workload>& loads) {
  return std::ranges::max(loads, {}, &Workload::flops).flops;
}

std::set<int> stages_of(const Trial& trial, int threads, std::string_view kernel) {
  const auto backend = make_onednn_backend({.threads = threads, .split_small_work = true});
  const Graph graph = trial.graph([](auto&, auto&) { return true; });
  std::set<int> stages;
  for (const KernelReport& each : backend->compile(graph)->report().kernels) {
    if (each.name == kernel) stages.insert(each.stage);
  }
  return stages;
}

TEST_CASE("many threads: each takes a wide part of a few products, and no sliver of them all") {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    uint64_t draws = 0;
    const auto below = [&](int bound) {
      return static_cast<int>(random_uniform(derive_key(seed, "plan"), draws++) * bound);
    };
    Plan plan{.threads = 8 + below(57)};
    double total = 0;
    for (int product = 0; product < 12; ++product) {
      const double flops = 1e9 * (1 + below(3));
      add_task(plan, "product", by_rows(200 + below(300)), flops);
      total += flops;
    }
    const std::vector<Workload> loads = workloads_of(plan, schedule(plan).stages.at(0));
    CHECK(most_flops(loads) < 1.1 * total / plan.threads);
    CHECK(std::ranges::max(loads, {}, &Workload::groups).groups <= 5);
  }
}

TEST_CASE("many threads: those that a narrow task leaves idle take the other work") {
  Plan plan{.threads = 16};
  add_task(plan, "heads", by_rows(4), 4e9);
  add_task(plan, "bands", by_rows(4), 4e9);
  add_task(plan, "product", by_rows(4096), 8e9);
  CHECK(most_flops(workloads_of(plan, schedule(plan).stages.at(0))) < 1.05e9);
}

TEST_CASE("many threads: tiny updates wait for the last stage, and share it out") {
  Plan plan{.threads = 16};
  const Split batch{Split::Kind::batch, 16};
  const size_t scalars = add_task(plan, "scalars", on_one_thread, 0);
  std::vector<size_t> awaited;
  for (int layer = 0; layer < 16; ++layer) {
    const size_t pack = add_task(plan, "pack", on_one_thread, 0);
    plan.tasks[pack].recipe = "pack";
    awaited.push_back(pack);
    const size_t sums = add_task(plan, "layer", batch, 1e9, awaited);
    awaited = {add_task(plan, "combine", on_one_thread, 0, {sums})};
    add_task(plan, "update", on_one_thread, 1e4, {awaited[0], scalars});
  }
  const onednn::Schedule planned = schedule(plan);
  std::map<std::string, std::set<const onednn::Stage*>> stages;
  for (const onednn::Stage& stage : planned.stages) {
    for (const Group& group : stage.groups) {
      for (const size_t task : group.tasks) stages[plan.tasks[task].name].insert(&stage);
    }
  }
  CHECK(stages["update"] == std::set{&planned.stages.back()});
  CHECK(most_flops(workloads_of(plan, planned.stages.back())) == 1e4);
  CHECK(stages["pack"].size() == 2);
}

TEST_CASE("many threads: convolutions leave some idle where the rest can take whole samples") {
  const auto threads_of = [](const char* layer, int64_t batch, int threads) {
    const Trial trial(model_of(R"(["batch", 64, 16, 64])", layer), Mode::inference, batch);
    const auto backend = make_onednn_backend({.threads = threads});
    return backend->compile(trial.graph([](auto&, auto&) { return true; }))->report().threads;
  };
  const char* convolution = R"({"op": "conv2d", "out_channels": 64, "kernel_size": 3})";
  CHECK(threads_of(convolution, 16, 12) == 8);
  CHECK(threads_of(convolution, 8, 16) == 8);
  CHECK(threads_of(convolution, 15, 16) == 16);
  CHECK(threads_of(convolution, 2, 16) == 16);
  CHECK(threads_of(convolution, 1, 2) == 2);
  CHECK(threads_of(R"({"op": "linear", "out_features": 512})", 16, 12) == 12);
}

TEST_CASE("many threads: in a small model, batch norm takes one barrier each way") {
  const auto trial_of = [](int norms) {
    std::string layers = R"({"op": "tanh"})";
    for (int norm = 0; norm < norms; ++norm)
      layers += R"(, {"op": "linear", "out_features": 24}, {"op": "batch_norm"}, {"op": "tanh"})";
    return Trial(model_of(R"(["batch", 24])", layers), Mode::training, 48);
  };
  const auto stages = [&](int norms, int threads) {
    const auto backend = make_onednn_backend({.threads = threads, .split_small_work = true});
    const Graph graph = trial_of(norms).graph([](auto&, auto&) { return true; });
    return backend->compile(graph)->report().kernels.back().stage;
  };
  for (const int threads : {2, 16}) CHECK(stages(5, threads) - stages(2, threads) == 2 * 3);
  check_every_schedule(trial_of(3), {2, 3, 16});
}

TEST_CASE(
    "many threads: heavy filters keep Winograd, and no transformed gradient for each thread") {
  const Trial trial(
      model_of(R"(["batch", 48, 8, 8])",
               R"({"op": "conv2d", "out_channels": 48, "kernel_size": 3, "padding": 1})"),
      Mode::training, 16);
  CHECK(uses(trial, {.threads = 8, .split_small_work = true}, "winograd") == 3);
  CHECK(stages_of(trial, 8, "unpack").empty());
  check_every_schedule(trial, {7, 8});
}

TEST_CASE("many threads: a large weight is updated beside the product for its input's gradient") {
  const Trial trial(
      model_of(R"(["batch", 8])",
               R"({"op": "linear", "out_features": 640}, {"op": "tanh"},
         {"op": "linear", "out_features": 530}, {"name": "loss", "op": "mean"})",
               R"("train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}}, )"),
      Mode::training, 6);
  CHECK(mismatch(trial.train(*make_onednn_backend(strict_options(5)), 2),
                 trial.train(*make_reference_backend(), 2), rounding) == "");
}

TEST_CASE(
    "many threads: slices, concatenations and max pooling's gradient are cut within samples") {
  const Trial trial(model_of(R"(["batch", 20, 23, 27])",
                             R"({"name": "pool", "op": "max_pool2d", "kernel_size": 2},
      {"name": "part", "op": "slice", "dim": 1, "start": 3, "end": 17}, {"op": "concat", "inputs": ["pool", "part", "pool"], "dim": 1})"),
                    Mode::training, 2);
  check_every_schedule(trial, {3, 16});
}

TEST_CASE("many threads: uneven shares and split sums give the reference's gradients") {
  std::string layers;
  for (const char* width : {"200", "72", "130"})
    layers +=
        R"({"op": "linear", "out_features": )" + std::string(width) + R"(}, {"op": "tanh"}, )";
  for (const int64_t batch : {5, 32}) {
    check_every_schedule(
        Trial(model_of(R"(["batch", 9, 3, 24])", layers + R"({"op": "batch_norm"})"),
              Mode::training, batch),
        {7, 16});
  }
}

}  // namespace
}  // namespace dagweft::test
