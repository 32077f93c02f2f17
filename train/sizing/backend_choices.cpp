#include <dagweft/train/sizing/backend_choices.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/runtime/memory.hpp>
#include <dagweft/train/sizing/benchmark.hpp>
#include <dagweft/train/sizing/footprint.hpp>

namespace dagweft {
namespace {

constexpr double seconds_a_candidate = 0.25;
/// For the further code that recomputing brings.
constexpr int64_t spare_bytes = 4 << 20;

}  // namespace

BackendOptions backend_options(BackendOptions options, const Object& train,
                               const BackendChoices& choices) {
  if (train["precision"] == Json("bf16")) options.precision = Precision::bf16;
  options.tuning = choices.tuning;
  options.memory_limit = choices.memory_budget;
  return options;
}

Tuning fastest_tuning(const MakeLoadedModel& make_instance) {
  return tune([&](const Tuning& candidate) {
    LoadedModel loaded = make_instance({candidate});
    return benchmark(loaded, {.seconds = seconds_a_candidate}).step_seconds;
  });
}

int64_t memory_budget(const MakeLoadedModel& make_instance, const Tuning& tuning, const Json& limit,
                      int64_t data_bytes) {
  const auto footprint_under = [&](int64_t budget) {
    LoadedModel loaded = make_instance({tuning, budget});
    TrainingFootprint footprint = training_footprint(loaded);
    footprint.program_bytes -= data_bytes;
    return footprint;
  };
  const TrainingFootprint free = footprint_under(0);
  const int64_t room = parse_memory_size(limit.text()).value();
  if (free.bytes() <= room) return 0;

  const int64_t elsewhere = free.program_bytes + free.best_weight_bytes + spare_bytes;
  const int64_t budget = std::max<int64_t>(room - elsewhere, 1);
  const TrainingFootprint limited = footprint_under(budget);
  const int64_t needed = limited.variable_bytes + limited.arena_bytes + elsewhere;
  if (needed <= room) return budget;
  throw Error(fmt::format("training needs {} even with recomputing, which is over `memory_limit`",
                          memory_size_text(std::min(needed, free.bytes()))),
              limit.span, "raise it, or lower `batch_size` and raise `accumulate`");
}

}  // namespace dagweft
