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

Object losses_json(const PredictedTime& time) {
  return {{"work_ms", time.work * 1e3},
          {"imbalance_ms", time.imbalance * 1e3},
          {"serial_ms", time.serial * 1e3},
          {"bandwidth_ms", time.bandwidth * 1e3},
          {"barriers_ms", time.barriers * 1e3}};
}

Json prediction_json(const CorePrediction& prediction, bool has_profile) {
  Object figures = losses_json(prediction.step);
  figures.set("cores", prediction.cores);
  figures.set("threads", prediction.threads);
  figures.set("one_core_ms", prediction.one_core_seconds * 1e3);
  figures.set("extra_work_ms", prediction.extra_work() * 1e3);
  figures.set("barriers", prediction.barriers);
  figures.set("traffic_mb", to_mebibytes(prediction.traffic_bytes));
  figures.set("arena_mb", to_mebibytes(prediction.arena_bytes));
  Json::List stages;
  for (const PredictedTime& stage : prediction.stages) stages.emplace_back(losses_json(stage));
  if (has_profile) figures.set("stages", stages);
  return figures;
}

/// What the cores spend at a stage's end besides their even share of its work.
Row waiting_row(const PredictedTime& stage, double step_seconds) {
  const double waiting = stage.total() - stage.work;
  return {fmt::format("{:.4f}", waiting * 1e3),
          fmt::format("{:.1f}%", 100 * waiting / step_seconds),
          "",
          "-- barrier --",
          "",
          fmt::format("imbalance {:.4f}, serial {:.4f}, bandwidth {:.4f}", stage.imbalance * 1e3,
                      stage.serial * 1e3, stage.bandwidth * 1e3)};
}

void print_profile(const BenchResult& result) {
  constexpr size_t max_names = 3;
  const std::vector<BenchResult::Kernel>& profile = result.profile;
  double total = 0;
  for (const BenchResult::Kernel& kernel : profile) total += kernel.seconds;
  if (result.prediction) {
    for (const PredictedTime& stage : result.prediction->stages)
      total += stage.total() - stage.work;
  }
  std::vector<Row> rows = {{"ms", "share", "GFLOP/s", "kernel", "implementation", "nodes"}};
  for (const BenchResult::Kernel& kernel : profile) {
    std::vector<std::string> names = kernel.nodes;
    if (const size_t count = names.size(); count > max_names) {
      names.resize(max_names);
      names.back() = fmt::format("and {} more", count - max_names + 1);
    }
    rows.push_back({fmt::format("{:.4f}", kernel.seconds * 1e3),
                    fmt::format("{:.1f}%", total > 0 ? 100 * kernel.seconds / total : 0),
                    fmt::format("{:.1f}", gigaflop_rate(kernel.flops, kernel.seconds)), kernel.name,
                    kernel.implementation, fmt::format("{}", fmt::join(names, ", "))});
    const bool is_last = &kernel == &profile.back();
    if (!is_last && kernel.stage == (&kernel + 1)->stage) continue;
    if (result.prediction) {
      rows.push_back(waiting_row(result.prediction->stages.at(kernel.stage), total));
    } else if (!is_last) {
      rows.push_back({"", "", "", "-- barrier --"});
    }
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
  if (result.prediction) {
    figures.set("predicted_step_ms", result.prediction->step.total() * 1e3);
    figures.set("predicted_efficiency", result.prediction->efficiency());
    figures.set("prediction", prediction_json(*result.prediction, has_profile));
  }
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

void print_prediction(const CorePrediction& prediction) {
  const PredictedTime& step = prediction.step;
  fmt::print("\npredicted on {} core{}: {:.4g} ms a step, {:.0f}% efficient\n", prediction.cores,
             prediction.cores == 1 ? "" : "s", step.total() * 1e3, 100 * prediction.efficiency());
  std::vector<Row> rows = {{"ms", "share", "goes to", ""}};
  const auto add = [&](double seconds, const char* cause, const std::string& detail) {
    rows.push_back({fmt::format("{:.4f}", seconds * 1e3),
                    fmt::format("{:.1f}%", 100 * seconds / step.total()), cause, detail});
  };
  add(prediction.one_core_seconds / prediction.cores, "useful work",
      fmt::format("one core's {:.4g} ms, shared evenly", prediction.one_core_seconds * 1e3));
  add(prediction.extra_work(), "extra work", "smaller pieces, and summing the threads' parts");
  add(step.imbalance, "imbalance",
      prediction.threads < prediction.cores
          ? fmt::format("the plan uses only {} of the cores", prediction.threads)
          : "waiting for the longest share");
  add(step.serial, "serial work", "waiting for tasks that one thread runs");
  add(step.barriers, "barriers", fmt::format("{} a step", with_commas(prediction.barriers)));
  add(step.bandwidth, "bandwidth",
      fmt::format("{:.0f} MiB to and from main memory, at {:.0f} GB/s",
                  to_mebibytes(prediction.traffic_bytes), prediction.bytes_per_second / 1e9));
  print_table(rows, ">><<");
}

int run_bench(const Arguments& arguments) {
  const BenchRequest request{.seconds = arguments.number("seconds", BenchRequest().seconds),
                             .inference = arguments.has("inference"),
                             .profile = arguments.has("profile"),
                             .tune = arguments.has("tune"),
                             .cores = arguments.count("cores", 0)};
  BenchResult result;
  run_shared([&] { result = bench_model(model_from(arguments), request, job_from(arguments)); });
  if (arguments.has("json")) {
    print_json(bench_json(result, request.profile));
  } else {
    if (request.profile) print_profile(result);
    print_times(result);
    if (result.prediction) print_prediction(*result.prediction);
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
           {"--cores", "N", "Also predict the time on N cores, which this machine need not have.",
            Option::Kind::count},
           tune_option(),
           size_option(),
           set_option(),
           threads_option()},
          run_bench};
}

}  // namespace dagweft::cli
