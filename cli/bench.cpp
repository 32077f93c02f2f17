#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/launched.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/train/sizing/benchmark.hpp>

namespace dagweft::cli {
namespace {

/// The user's nodes that went into a kernel, each once.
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

double gigaflop_rate(double flops, double seconds) {
  return seconds > 0 ? flops / seconds / 1e9 : 0;
}

Json profile_json(const ProgramReport& report) {
  Json::List kernels;
  for (const KernelReport& kernel : report.kernels) {
    kernels.emplace_back(Object{{"nodes", node_names(kernel)},
                                {"kernel", kernel.name},
                                {"implementation", kernel.implementation},
                                {"stage", kernel.stage},
                                {"ms", kernel.seconds * 1e3},
                                {"flops", kernel.flops},
                                {"gflops", gigaflop_rate(kernel.flops, kernel.seconds)}});
  }
  return kernels;
}

void print_profile(const ProgramReport& report) {
  constexpr size_t max_names = 3;
  double total = 0;
  for (const KernelReport& kernel : report.kernels) total += kernel.seconds;
  std::vector<Row> rows = {{"ms", "share", "GFLOP/s", "kernel", "implementation", "nodes"}};
  for (const KernelReport& kernel : report.kernels) {
    if (&kernel != report.kernels.data() && kernel.stage != (&kernel - 1)->stage) {
      rows.push_back({"", "", "", "-- barrier --"});
    }
    std::vector<std::string> names = node_names(kernel);
    if (const size_t count = names.size(); count > max_names) {
      names.resize(max_names);
      names.back() = fmt::format("and {} more", count - max_names + 1);
    }
    rows.push_back({fmt::format("{:.4f}", kernel.seconds * 1e3),
                    fmt::format("{:.1f}%", total > 0 ? 100 * kernel.seconds / total : 0),
                    fmt::format("{:.1f}", gigaflop_rate(kernel.flops, kernel.seconds)), kernel.name,
                    kernel.implementation, fmt::format("{}", fmt::join(names, ", "))});
  }
  rows.push_back({fmt::format("{:.4f}", total * 1e3), "", "", "in all"});
  rows.emplace_back();
  print_table(rows, ">>><<<");
}

void measure_and_print(const Arguments& arguments, const JobOptions& job) {
  if (arguments.has("inference") && job.ranks->size() > 1) {
    throw UsageError("--inference times one process, since ranks share only training");
  }
  LoadedModel loaded = instance_from(arguments, job);
  const bool profile = arguments.has("profile");
  const Benchmark result =
      benchmark(loaded, {arguments.number("seconds", BenchmarkOptions().seconds), profile,
                         arguments.has("inference")});

  const double row_rate = static_cast<double>(result.rows) / result.step_seconds;
  const double flop_rate = gigaflop_rate(result.flops, result.step_seconds);

  if (arguments.has("json")) {
    Object figures = {{"step_ms", result.step_seconds * 1e3},
                      {"compile_ms", result.compile_seconds * 1e3},
                      {"peak_rss_mb", to_mebibytes(result.peak_resident_bytes)},
                      {"flops", result.flops},
                      {"gflops", flop_rate},
                      {"threads", result.report.threads},
                      {"ranks", job.ranks->size()},
                      {"collectives", result.traffic.collectives},
                      {"collective_bytes", result.traffic.bytes},
                      {"batch_size", loaded.batch_size()},
                      {"rows_per_second", row_rate},
                      {"steps", result.steps},
                      {"arena_mb", to_mebibytes(result.report.arena_bytes)},
                      {"variables_mb", to_mebibytes(result.report.variable_bytes)}};
    if (profile) figures.set("profile", profile_json(result.report));
    return print_json(figures);
  }
  if (profile) print_profile(result.report);
  std::vector<Row> table = {
      {"step", fmt::format("{:.4g} ms, the median of {} steps of {} rows",
                           result.step_seconds * 1e3, with_commas(result.steps), result.rows)},
      {"rate", fmt::format("{}rows/s, {:.1f} GFLOP/s", with_prefix(row_rate), flop_rate)},
      {"threads", std::to_string(result.report.threads)},
      {"compile", fmt::format("{:.0f} ms", result.compile_seconds * 1e3)},
      {"peak memory", fmt::format("{:.0f} MiB", to_mebibytes(result.peak_resident_bytes))}};
  if (job.ranks->size() > 1) {
    table.push_back({"ranks", fmt::format("{}, each putting {} bytes into {} collectives a batch",
                                          job.ranks->size(), with_commas(result.traffic.bytes),
                                          result.traffic.collectives)});
  }
  print_table(table, "<<");
}

int run_bench(const Arguments& arguments) {
  run_on_ranks(arguments, [&](const JobOptions& job) { measure_and_print(arguments, job); });
  return 0;
}

}  // namespace

Command bench_command() {
  return {"bench",
          "Time the training step (forward, backward and update) on random data.",
          {model_option(),
           json_option(),
           flag_option("--profile", "Give the time of each kernel, by node."),
           flag_option("--inference", "Time the prediction of a batch instead."),
           {"--seconds", "S", "How long to time steps for; by default 2.", Option::Kind::number},
           tune_option(),
           size_option(),
           set_option(),
           threads_option()},
          run_bench};
}

}  // namespace dagweft::cli
