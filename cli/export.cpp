#include <dagweft/interop/export/export.hpp>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

int run_export(const Arguments& arguments) {
  const std::filesystem::path file = arguments.text("output");
  if (file.extension() != ".onnx")
    throw UsageError("-o: `" + file.string() + "` must end in .onnx");
  StoredModel model = model_from(arguments);
  const std::filesystem::path weights =
      arguments.has("weights") ? std::filesystem::path(arguments.text("weights")) : model.weights();
  require_safe_output(file, ".onnx", model, {weights});
  if (arguments.has("weights")) {
    model.facts.fitted = preprocessing_of(weights).value_or(model.facts.fitted);
  }
  const LoadedModel loaded = load_model(model, weights, job_from(arguments));
  print_diagnostics(interop::export_onnx(loaded, file));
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
