#include <dagweft/api/jobs/onnx.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

int run_export(const Arguments& arguments) {
  const std::filesystem::path file = arguments.text("output");
  if (file.extension() != ".onnx")
    throw UsageError("-o: `" + file.string() + "` must end in .onnx");
  print_diagnostics(
      export_run(model_from(arguments), file, arguments.text("weights"), job_from(arguments)));
  return 0;
}

}  // namespace

Command export_command() {
  return {"export",
          "Write a run as an ONNX file, for inference.",
          {run_option(),
           required_option("-o,--output", "FILE", "The .onnx file to write."),
           {"--weights", "FILE", "Use these weights; RUN may then be a model file."},
           set_option(),
           size_option()},
          run_export};
}

}  // namespace dagweft::cli
