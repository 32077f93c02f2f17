#include <dagweft/api/jobs/onnx.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

int run_export(const Arguments& arguments) {
  const std::filesystem::path file = arguments.text("output");
  if (file.extension() != ".onnx")
    throw UsageError("-o: `" + file.string() + "` must end in .onnx");
  ExportOptions options{.interval = interval_from(arguments)};
  if (arguments.has("form"))
    options.form = arguments.text("form") == "columns" ? ExportForm::columns : ExportForm::tensors;
  print_diagnostics(export_run(model_from(arguments), file, arguments.text("weights"), options,
                               job_from(arguments)));
  return 0;
}

}  // namespace

Command export_command() {
  return {
      "export",
      "Write a run as an ONNX file, for inference.",
      {run_option(),
       required_option("-o,--output", "FILE", "The .onnx file to write."),
       {"--weights", "FILE", "Use these weights; RUN may then be a model file."},
       {.names = "--form",
        .value_name = "FORM",
        .help = "What the file takes: the model's tensors (the default), or a table's raw columns.",
        .choices = {"tensors", "columns"}},
       interval_option("Give bounds that hold this share of the true values, such as 0.9."),
       set_option(),
       size_option()},
      run_export};
}

}  // namespace dagweft::cli
