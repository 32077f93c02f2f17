// Threads take slices as they become free, and no bit depends on who took which.

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

/// Compares runs on real threads and in seeded orders with each other, and one with the reference.
void check_any_order(const Trial& trial) {
  const Arrays reference = trial.run(*make_reference_backend());
  for (const int threads : {2, 3, 16}) {
    for (const int64_t round_mb : {0, 128}) {
      CAPTURE(threads);
      CAPTURE(round_mb);
      BackendOptions options{.threads = threads,
                             .tuning = {.slice_percent = 0, .round_mb = round_mb},
                             .split_small_work = true};
      const Arrays expected = trial.run(*make_onednn_backend(options));
      CHECK(mismatch(expected, reference, rounding) == "");
      for (options.interleaving_seed = 1; options.interleaving_seed <= 3;
           ++options.interleaving_seed) {
        options.poison_dead_buffers = options.interleaving_seed == 1;
        CHECK(mismatch(trial.run(*make_onednn_backend(options)), expected, no_rounding) == "");
      }
    }
  }
}

TEST_CASE("dispatcher: sums over slices keep their bits in any order of taking") {
  check_any_order({model_of(R"(["batch", 16, 8, 8])", R"(
      {"op": "conv2d", "out_channels": 16, "kernel_size": 3, "padding": 1}, {"op": "batch_norm"},
      {"op": "tanh"}, {"op": "conv2d", "out_channels": 4, "kernel_size": 2}, {"op": "group_norm",
      "num_groups": 2}, {"op": "flatten", "start_dim": 1}, {"op": "linear", "out_features": 3})"),
                   Mode::training, 21});
}

TEST_CASE("dispatcher: so do buffers that a lane keeps from forward for backward") {
  check_any_order({model_of(R"(["batch", 40, 12])", R"(
      {"op": "linear", "out_features": 24}, {"op": "gelu"}, {"op": "layer_norm"},
      {"op": "linear", "out_features": 12}, {"op": "softmax", "dim": -1})"),
                   Mode::training, 19});
}

TEST_CASE("dispatcher: so do recurrences that take a turn for each time step") {
  const Trial trial(
      model_of(R"(["batch", 7, 5])", R"({"op": "lstm", "hidden_size": 48, "bidirectional": true},
                                        {"op": "gru", "hidden_size": 40})"),
      Mode::training, 1);
  REQUIRE(uses(trial, {.threads = 2, .split_small_work = true}, "bands"));
  check_any_order(trial);
}

/// A step of one group, with a slice for each row. It calls `visit` before it feeds a row.
struct RowByRow : Feed {
  static constexpr int64_t rows = 12;
  static constexpr int64_t width = 16;

  std::function<void(int64_t row)> visit;

  void fill(size_t /*input*/, int64_t first, int64_t count, void* destination) const override {
    for (int64_t row = first; row < first + count; ++row) visit(row);
    std::fill_n(static_cast<float*>(destination), count * width, 0.F);
  }

  void run(int threads, uint64_t interleaving_seed) const {
    const Trial trial(model_of(R"(["batch", 16])", R"({"op": "tanh"})"), Mode::inference, rows);
    const auto backend = make_onednn_backend({.threads = threads,
                                              .tuning = {.slice_percent = 0},
                                              .split_small_work = true,
                                              .interleaving_seed = interleaving_seed});
    backend->compile(forward_step(trial.network.graph, trial.network.graph.outputs))->run(*this);
  }
};

TEST_CASE("dispatcher: seeds give different orders, in which a lane's slices overtake each other") {
  std::set<std::vector<int64_t>> orders;
  int overtaken = 0;
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    std::vector<int64_t> order;
    RowByRow step;
    step.visit = [&](int64_t row) { order.push_back(row); };
    step.run(3, seed);
    REQUIRE(std::ssize(order) == RowByRow::rows);
    orders.insert(order);
    for (int64_t row = 1; row < RowByRow::rows; ++row) {
      const bool same_lane = row % 4 != 0;
      overtaken += same_lane && std::ranges::find(order, row) < std::ranges::find(order, row - 1);
    }
  }
  CHECK(orders.size() > 10);
  CHECK(overtaken > 0);
}

TEST_CASE("dispatcher: a thread that is stuck in one slice holds up no other") {
  for (const int64_t stuck : {0, 7}) {
    std::atomic<int64_t> others = 0;
    RowByRow step;
    step.visit = [&](int64_t row) {
      if (row == stuck) {
        for (int64_t seen = others; seen < RowByRow::rows - 1; seen = others) others.wait(seen);
      } else {
        ++others;
        others.notify_all();
      }
    };
    step.run(2, 0);
    CHECK(others == RowByRow::rows - 1);
  }
}

}  // namespace
}  // namespace dagweft::test
