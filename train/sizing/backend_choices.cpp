#include <dagweft/train/sizing/backend_choices.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/passes/objectives.hpp>
#include <dagweft/runtime/memory.hpp>
#include <dagweft/train/sizing/benchmark.hpp>
#include <dagweft/train/sizing/footprint.hpp>

namespace dagweft {
namespace {

constexpr double seconds_a_candidate = 0.25;
/// Room for the extra kernels that recomputing adds.
constexpr int64_t spare_bytes = 4 << 20;

/// For a trial, about which the user is told nothing.
LoadedModel load_under(const BackendChoices& choices, StoredModel model, const Session& session) {
  model.facts.choices = choices;
  return load_model(model, {}, {.threads = session.threads, .ranks = session.ranks});
}

/// 0 if training fits as it is.
int64_t budget_within(const Json& limit, const StoredModel& model, const Session& session,
                      int64_t exempt_bytes) {
  const auto footprint_under = [&](int64_t budget) {
    LoadedModel loaded = load_under({model.facts.choices.tuning, budget}, model, session);
    TrainingFootprint footprint = training_footprint(loaded);
    footprint.program_bytes -= exempt_bytes;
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
  throw Error(Code::resources,
              fmt::format("training needs {} even with recomputing, which is over `memory_limit`",
                          memory_size_text(std::min(needed, free.bytes()))),
              limit.span, "raise it, or lower `batch_size` and raise `accumulate`");
}

}  // namespace

void choose_tuning(StoredModel& model, const ArraySource& weights, const Session& session) {
  session.listener.note("timing the backend's candidates");
  model.facts.choices.tuning = tune([&](const Tuning& candidate) {
    LoadedModel loaded = load_under({candidate}, model, session);
    loaded.load(weights, {.partial = true});
    return benchmark(loaded, {.seconds = seconds_a_candidate}).step_seconds;
  });
}

void choose_memory_budget(StoredModel& model, const Session& session, int64_t exempt_bytes) {
  const Object train = train_settings_of(model);
  const bool is_limited = train["memory_limit"].is_text() && names_a_loss(train);
  model.facts.choices.memory_budget =
      is_limited ? budget_within(train["memory_limit"], model, session, exempt_bytes) : 0;
  model.facts.choices.ranks = session.ranks->size();
}

}  // namespace dagweft
