#include <dagweft/api/jobs/bench.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/sizing/benchmark.hpp>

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

BenchResult bench_on(const Session& session, const ModelSource& source,
                     const BenchRequest& request) {
  if (request.inference && session.ranks->size() > 1) {
    throw UsageError(fmt::format("{} times one process, since ranks share only training",
                                 vocabulary().inference));
  }
  LoadedModel loaded = load_for_training(open_requested(source), session, request.tune);
  session.listener.warn(loaded.network().diagnostics);
  const Benchmark timed = benchmark(loaded, {request.seconds, request.profile, request.inference});
  return {
      .step_seconds = timed.step_seconds,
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
      .profile = request.profile ? profile_of(timed.report) : std::vector<BenchResult::Kernel>()};
}

}  // namespace

BenchResult bench_model(const ModelSource& source, const BenchRequest& request,
                        const JobOptions& job) {
  BenchResult result;
  on_launched_ranks(job,
                    [&](const Session& session) { result = bench_on(session, source, request); });
  return result;
}

}  // namespace dagweft
