#include <fmt/format.h>

#include <iostream>

#include <dagweft/api/jobs/init.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

LearningTask task_from(const Arguments& arguments) {
  if (!arguments.has("task")) return LearningTask::unknown;
  return arguments.text("task") == "regression" ? LearningTask::regression
                                                : LearningTask::classification;
}

int run_init(const Arguments& arguments) {
  const std::string file = arguments.text("output");
  const InitResult result = init_model({.data = arguments.text("data"),
                                        .file = file,
                                        .overwrite = arguments.has("overwrite"),
                                        .target = arguments.text("target"),
                                        .excluded = arguments.all("exclude"),
                                        .categorical = arguments.all("categorical"),
                                        .task = task_from(arguments),
                                        .group = arguments.text("group"),
                                        .time = arguments.text("time"),
                                        .horizon = arguments.count("horizon", 0),
                                        .overrides = arguments.all("set"),
                                        .from = arguments.text("from")},
                                       {.on_note = print_note});
  std::vector<Row> rows;
  rows.reserve(result.verdicts.size());
  for (const ColumnVerdict& verdict : result.verdicts)
    rows.push_back({verdict.column, verdict.role, verdict.reason});
  print_table(rows, "<<<");
  std::cout << fmt::format("\nWrote {0}. Train it with `dagweft train {0} --out RUN`.\n", file)
            << std::flush;
  print_diagnostics(result.warnings);
  return 0;
}

}  // namespace

Command init_command() {
  return {
      "init",
      "Write a model that trains on a table or a folder of images or sounds as it is.",
      {required_option("data", "DATA",
                       "A table or a workbook, a folder of images or sounds by class, or a text."),
       {"--target", "COLUMN", "The column to predict, or several with commas between."},
       {"--from", "FOLDER", "Fine-tune this pretrained model or run on the text or the images."},
       {"--exclude", "COLUMN", "Leave out this column, or several.", Option::Kind::texts},
       {"--categorical", "COLUMN", "Take this column's values for names, even if they are numbers.",
        Option::Kind::texts},
       {"--group", "COLUMN", "Hold out whole groups of this column; or it tells series apart."},
       {"--time", "COLUMN", "Hold out the latest rows, by this column."},
       {"--horizon", "N", "Write a forecaster of this many steps in `--time`.",
        Option::Kind::count},
       required_option("-o,--output", "MODEL", "The model file to write."),
       {.names = "--task",
        .value_name = "TASK",
        .help = "Whether the target holds classes or amounts; by default its values decide.",
        .choices = {"classification", "regression"}},
       flag_option("--overwrite", "Replace the model file if it exists."),
       set_option()},
      run_init};
}

}  // namespace dagweft::cli
