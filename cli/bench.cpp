#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/api/jobs/bench.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/launched.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

double gigaflop_rate(double flops, double seconds) {
  return seconds > 0 ? flops / seconds / 1e9 : 0;
}

Json profile_json(const std::vector<BenchResult::Kernel>& profile) {
  Json::List kernels;
  for (const BenchResult::Kernel& kernel : profile) {
    kernels.emplace_back(Object{{"nodes", kernel.nodes},
                                {"kernel", kernel.name},
                                {"implementation", kernel.implementation},
                                {"stage", kernel.stage},
                                {"ms", kernel.seconds * 1e3},
                                {"flops", kernel.flops},
                                {"gflops", gigaflop_rate(kernel.flops, kernel.seconds)}});
  }
  return kernels;
}

void print_profile(const std::vector<BenchResult::Kernel>& profile) {
  constexpr size_t max_names = 3;
  double total = 0;
  for (const BenchResult::Kernel& kernel : profile) total += kernel.seconds;
  std::vector<Row> rows = {{"ms", "share", "GFLOP/s", "kernel", "implementation", "nodes"}};
  for (const BenchResult::Kernel& kernel : profile) {
    if (&kernel != profile.data() && kernel.stage != (&kernel - 1)->stage) {
      rows.push_back({"", "", "", "-- barrier --"});
    }
    std::vector<std::string> names = kernel.nodes;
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

double row_rate(const BenchResult& result) {
  return static_cast<double>(result.rows) / result.step_seconds;
}

Json bench_json(const BenchResult& result, bool has_profile) {
  Object figures = {{"step_ms", result.step_seconds * 1e3},
                    {"compile_ms", result.compile_seconds * 1e3},
                    {"peak_rss_mb", to_mebibytes(result.peak_resident_bytes)},
                    {"flops", result.flops},
                    {"gflops", gigaflop_rate(result.flops, result.step_seconds)},
                    {"threads", result.threads},
                    {"ranks", result.ranks},
                    {"collectives", result.collectives},
                    {"collective_bytes", result.collective_bytes},
                    {"batch_size", result.batch_size},
                    {"rows_per_second", row_rate(result)},
                    {"steps", result.steps},
                    {"arena_mb", to_mebibytes(result.arena_bytes)},
                    {"variables_mb", to_mebibytes(result.variable_bytes)}};
  if (has_profile) figures.set("profile", profile_json(result.profile));
  return figures;
}

void print_times(const BenchResult& result) {
  std::vector<Row> table = {
      {"step", fmt::format("{:.4g} ms, the median of {} steps of {} rows",
                           result.step_seconds * 1e3, with_commas(result.steps), result.rows)},
      {"rate", fmt::format("{}rows/s, {:.1f} GFLOP/s", with_prefix(row_rate(result)),
                           gigaflop_rate(result.flops, result.step_seconds))},
      {"threads", std::to_string(result.threads)},
      {"compile", fmt::format("{:.0f} ms", result.compile_seconds * 1e3)},
      {"peak memory", fmt::format("{:.0f} MiB", to_mebibytes(result.peak_resident_bytes))}};
  if (result.ranks > 1) {
    table.push_back(
        {"ranks", fmt::format("{}, each putting {} bytes into {} collectives a batch", result.ranks,
                              with_commas(result.collective_bytes), result.collectives)});
  }
  print_table(table, "<<");
}

int run_bench(const Arguments& arguments) {
  const BenchRequest request{.seconds = arguments.number("seconds", BenchRequest().seconds),
                             .inference = arguments.has("inference"),
                             .profile = arguments.has("profile"),
                             .tune = arguments.has("tune")};
  BenchResult result;
  run_shared([&] { result = bench_model(model_from(arguments), request, job_from(arguments)); });
  if (arguments.has("json")) {
    print_json(bench_json(result, request.profile));
  } else {
    if (request.profile) print_profile(result.profile);
    print_times(result);
  }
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
