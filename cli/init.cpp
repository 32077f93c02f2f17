#include <fmt/format.h>

#include <iostream>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/data/open.hpp>
#include <dagweft/data/starter/starter.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft::cli {
namespace {

void write_model(Document document, const std::filesystem::path& file, const Arguments& arguments) {
  for (const std::string& assignment : arguments.all("set")) apply_override(document, assignment);
  if (file.has_parent_path()) create_directories(file.parent_path());
  // A bad cell is better found now than at the start of training.
  open_splits({build_network(document)}, document.directory);
  write_file(file, to_pretty_string(document.root));
}

/// The readers' advice is for a model, and there is none yet.
Error with_ways_to_pass_settings(const Error& error) {
  Diagnostics faults = error.diagnostics();
  for (Diagnostic& fault : faults) {
    if (fault.help.find("table\"") == std::string::npos &&
        fault.help.find("data.table") == std::string::npos)
      continue;
    fault.notes.emplace_back(
        "`init` takes `--set data.table.SETTING=VALUE`, `--categorical COLUMN` and `--exclude "
        "COLUMN`");
  }
  return Error(std::move(faults));
}

void warn_of_leaks(const std::vector<Leak>& leaks) {
  Diagnostics warnings;
  for (const Leak& leak : leaks) {
    warnings.push_back(
        {.message = fmt::format("`{}` alone gives away `{}`", leak.feature, leak.target),
         .help = "if it is known only afterwards, leave it out with `--exclude`",
         .severity = Severity::warning});
  }
  print_diagnostics(warnings);
}

/// What `--set` says of `data.table`, which is needed before there is a model.
Json table_format_from(const Arguments& arguments) {
  Document given{Object{{"data", Object()}}};
  for (const std::string& assignment : arguments.all("set")) {
    if (assignment.starts_with("data.table")) apply_override(given, assignment);
  }
  Diagnostics diagnostics;
  const Object data = read_fields(given.root["data"], data_fields(), "`data`", diagnostics);
  if (has_errors(diagnostics)) throw Error(diagnostics);
  return data["table"];
}

int run_init(const Arguments& arguments) {
  const std::filesystem::path file = arguments.text("output");
  if (exists(file) && !arguments.has("overwrite")) {
    throw Error(file.string() + " exists already", {}, "pass --overwrite to replace it");
  }
  StarterRequest request{.data = arguments.text("data"),
                         .target = arguments.text("target"),
                         .excluded = arguments.all("exclude"),
                         .categorical = arguments.all("categorical"),
                         .directory = file.parent_path(),
                         .table_format = table_format_from(arguments),
                         .note = print_note};
  require_safe_output(file, ".json", {}, {request.data});
  if (arguments.has("task")) {
    request.task = arguments.text("task") == "regression" ? LearningTask::regression
                                                          : LearningTask::classification;
  }
  Starter starter;
  try {
    starter = make_starter(request);
    write_model({starter.model, request.directory}, file, arguments);
  } catch (const Error& error) {
    throw with_ways_to_pass_settings(error);
  }

  std::vector<Row> rows;
  rows.reserve(starter.verdicts.size());
  for (const ColumnVerdict& verdict : starter.verdicts)
    rows.push_back({verdict.column, verdict.role, verdict.reason});
  print_table(rows, "<<<");
  std::cout << fmt::format("\nWrote {}. Train it with `dagweft train {} --out RUN`.\n",
                           file.string(), file.string())
            << std::flush;
  warn_of_leaks(starter.leaks);
  return 0;
}

}  // namespace

Command init_command() {
  return {"init",
          "Write a model that trains on a table or a folder of images as it is.",
          {required_option("data", "DATA",
                           "A CSV, TSV or Parquet file, or a folder of images by class."),
           {"--target", "COLUMN", "The column to predict, or several with commas between."},
           {"--exclude", "COLUMN", "Leave out this column, or several.", Option::Kind::texts},
           {"--categorical", "COLUMN",
            "Take this column's values for names, even if they are numbers.", Option::Kind::texts},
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
