#include <dagweft/tests/backend/onednn/schedules.hpp>

#include <doctest/doctest.h>

namespace dagweft::test {

Json model_of(const std::string& shape, const std::string& nodes, const std::string& more) {
  return parse_json({"model.json", R"({"inputs": {"x": {"shape": )" + shape + "}}, " + more +
                                       R"("nodes": [)" + nodes + "]}"});
}

int uses(const Trial& trial, const BackendOptions& options, std::string_view implementation) {
  const auto backend = make_onednn_backend(options);
  const Graph graph = trial.graph([](const Graph&, const Node&) { return true; });
  int count = 0;
  for (const KernelReport& kernel : backend->compile(graph)->report().kernels) {
    count += kernel.implementation.find(implementation) != std::string::npos;
  }
  return count;
}

void check_every_schedule(const Trial& trial, const std::vector<int>& thread_counts) {
  const Arrays expected = trial.run(*make_reference_backend());
  for (const int threads : thread_counts) {
    for (const int64_t slice_percent : {0, 100}) {
      CAPTURE(threads);
      CAPTURE(slice_percent);
      const auto backend = make_onednn_backend(
          {.threads = threads,
           .tuning = {.slice_percent = slice_percent,
                      .round_mb = threads % 2 == 0 ? slice_percent : 100 - slice_percent},
           .poison_dead_buffers = true,
           .split_small_work = true,
           .interleaving_seed = slice_percent == 0 && threads % 2 == 1 ? 1U : 0});
      CHECK(mismatch(trial.run(*backend), expected, rounding) == "");
    }
  }
}

}  // namespace dagweft::test
