#include <dagweft/api/jobs/bench.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/support/cores.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/sizing/benchmark.hpp>
#include <dagweft/train/sizing/predicted_step.hpp>

namespace dagweft {
namespace {

std::vector<std::string> node_names(const KernelReport& kernel) {
  constexpr std::array phase_marks = {"", " (grad)", " (update)"};
  std::vector<std::string> names;
  for (const Provenance& source : kernel.origins) {
    if (!source.origin) continue;
    std::string name = source.origin->path + phase_marks.at(static_cast<size_t>(source.phase));
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

std::vector<BenchResult::Kernel> profile_of(const ProgramReport& report) {
  std::vector<BenchResult::Kernel> kernels;
  kernels.reserve(report.kernels.size());
  for (const KernelReport& kernel : report.kernels) {
    kernels.push_back({kernel.name, kernel.implementation, node_names(kernel),
                       static_cast<int64_t>(kernel.stage), kernel.seconds, kernel.flops});
  }
  return kernels;
}

void check_request(const BenchRequest& request, int ranks) {
  constexpr int most_cores = CoreSet().size();
  if (!std::isfinite(request.seconds) || request.seconds <= 0) {
    throw UsageError(fmt::format("cannot time steps for {} seconds", request.seconds),
                     "give a number above 0");
  }
  if (request.inference && ranks > 1) {
    throw UsageError(fmt::format("{} times one process, since ranks share only training",
                                 vocabulary().inference));
  }
  if (request.cores == 0) return;
  if (request.cores < 0 || request.cores > most_cores) {
    throw UsageError(fmt::format("cannot predict a step on {} cores", request.cores),
                     fmt::format("give a number from 1 to {}", most_cores));
  }
  if (ranks > 1) {
    throw UsageError("a prediction for other cores is of one process, not of ranks",
                     "start it without the launcher");
  }
  if (request.tune) {
    throw UsageError(
        "tuning times this machine's cores, so it cannot serve a prediction for others",
        "ask for one or the other");
  }
}

BenchResult measure_step(const Session& session, const ModelSource& source,
                         const BenchRequest& request) {
  LoadedModel loaded = load_for_training(open_requested(source), session, request.tune);
  session.listener.warn(loaded.network().diagnostics);
  const bool profiles = request.profile && request.cores == 0;
  const Benchmark timed = benchmark(loaded, {request.seconds, profiles, request.inference});
  return {.step_seconds = timed.step_seconds,
          .compile_seconds = timed.compile_seconds,
          .flops = timed.flops,
          .steps = timed.steps,
          .rows = timed.rows,
          .batch_size = loaded.batch_size(),
          .threads = timed.report.threads,
          .peak_resident_bytes = timed.peak_resident_bytes,
          .arena_bytes = timed.report.arena_bytes,
          .variable_bytes = timed.report.variable_bytes,
          .ranks = session.ranks->size(),
          .collectives = timed.traffic.collectives,
          .collective_bytes = timed.traffic.bytes,
          .profile = profiles ? profile_of(timed.report) : std::vector<BenchResult::Kernel>()};
}

void add_prediction(const ModelSource& source, const BenchRequest& request, BenchResult& result) {
  LoadedModel alone = load_for_training(open_requested(source), {.threads = 1}, false);
  LoadedModel shared = load_for_training(open_requested(source), {.threads = request.cores}, false);
  const PredictedStep predicted = predict_step(
      alone, shared, request.cores, {.seconds = request.seconds, .inference = request.inference});
  result.prediction = predicted.prediction;
  if (request.profile) result.profile = profile_of(predicted.report);
}

}  // namespace

BenchResult bench_model(const ModelSource& source, const BenchRequest& request,
                        const JobOptions& job) {
  BenchResult result;
  on_launched_ranks(job, [&](const Session& session) {
    check_request(request, session.ranks->size());
    result = measure_step(session, source, request);
    if (request.cores > 0) add_prediction(source, request, result);
  });
  return result;
}

}  // namespace dagweft
