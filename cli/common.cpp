#include <dagweft/cli/common.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include <dagweft/api/jobs/draw.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft::cli {
namespace {

constexpr int max_threads = 1024;

std::pair<std::string, int64_t> parse_size(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  const std::string name = assignment.substr(0, equals);
  const char* const end = assignment.data() + assignment.size();
  int32_t size = 0;
  if (std::from_chars(assignment.data() + equals + 1, end, size).ptr != end || size < 1) {
    throw UsageError(fmt::format("--size: `{}` needs a whole number from 1", name));
  }
  return {name, size};
}

std::string train_with_fresh(const std::vector<std::string_view>& nodes) {
  return fmt::format("`train --fresh {}`", fmt::join(nodes, " --fresh "));
}

}  // namespace

Option model_option() { return required_option("model", "MODEL", "A model file, or a run."); }

Option run_option() { return required_option("model", "RUN", "A run's folder."); }

Option set_option() {
  return {"--set", "PATH=VALUE", "Change a value of the model, such as train.epochs=5.",
          Option::Kind::assignments};
}

Option size_option() {
  return {"--size", "NAME=N", "The size of a named dimension, such as time=64.",
          Option::Kind::assignments};
}

Option threads_option() {
  return {"--threads", "N", "Threads to compute on; by default one a core.", Option::Kind::count};
}

Option tune_option() {
  return flag_option("--tune",
                     "First time the backend's candidate schedules, and use the fastest.");
}

Option json_option() { return flag_option("--json", "Print JSON."); }

Option interval_option(std::string help) {
  return {"--interval", "LEVEL", std::move(help), Option::Kind::number};
}

std::optional<double> interval_from(const Arguments& arguments) {
  if (!arguments.has("interval")) return std::nullopt;
  const double level = arguments.number("interval", 0);
  if (level >= 1) throw UsageError("--interval takes a share below 1, such as 0.8 for 80%");
  return level;
}

ModelSource model_from(const Arguments& arguments) {
  ModelSource source{arguments.text("model"), arguments.all("set")};
  for (const std::string& assignment : arguments.all("size"))
    source.sizes.push_back(parse_size(assignment));
  return source;
}

std::filesystem::path drawing_file_from(const Arguments& arguments) {
  if (!arguments.has("output")) return {};
  const std::string fault = drawing_file_fault(arguments.text("output"));
  if (!fault.empty()) throw UsageError("-o: " + fault);
  return arguments.text("output");
}

JobOptions job_from(const Arguments& arguments) {
  const int threads = arguments.count("threads", 0);
  if (threads > max_threads) throw UsageError(fmt::format("--threads: at most {}", max_threads));
  return {threads, {.on_note = print_note, .on_warning = print_diagnostics}};
}

void use_command_line_vocabulary() {
  set_vocabulary({.make_run = "`dagweft train MODEL --out RUN`",
                  .resume = "`--resume`",
                  .overwrite = "`--overwrite`",
                  .weights = "`--weights`",
                  .weights_of_run = "`--weights RUN`",
                  .fresh = "`--fresh NODE`",
                  .fresh_nodes = train_with_fresh,
                  .data = "`--data`",
                  .sizes = "--size",
                  .shapes = "`--shape`",
                  .depth = "`--depth`",
                  .focus = "`--focus`",
                  .target = "--target",
                  .exclude = "`--exclude`",
                  .group = "`--group`",
                  .time = "`--time`",
                  .regression = "--task regression",
                  .inference = "--inference",
                  .table_settings = "`init` takes `--set data.table.SETTING=VALUE`, `--categorical "
                                    "COLUMN` and `--exclude COLUMN`"});
}

}  // namespace dagweft::cli
