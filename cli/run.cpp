#include <dagweft/api/jobs/inference.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

int run_pass(const Arguments& arguments) {
  const PassRequest request{.feed = arguments.text("feed"),
                            .output = arguments.text("output"),
                            .weights = arguments.text("weights"),
                            .gradients = arguments.has("gradients"),
                            .on_debug = print_debug};
  run_single_pass(model_from(arguments), request, job_from(arguments));
  return 0;
}

}  // namespace

Command run_command() {
  return {
      "run",
      "Make one pass over arrays, and write each output by name.",
      {model_option(),
       required_option("--feed", "FILE", "Safetensors with an array for each input."),
       required_option("-o,--output", "FILE", "The safetensors file to write."),
       {"--weights", "FILE", "Safetensors, or a run."},
       flag_option("--gradients", "Run in training mode, and add the loss and grad.<parameter>."),
       set_option(),
       threads_option()},
      run_pass};
}

}  // namespace dagweft::cli
