#include <iostream>

#include <dagweft/cli/common.hpp>
#include <dagweft/runtime/predict/source_predictions.hpp>

namespace dagweft::cli {
namespace {

int run_predict(const Arguments& arguments) {
  const JobOptions job = job_from(arguments);
  const StoredModel run = model_from(arguments);
  LoadedModel loaded = load_model(run, run.weights(), job);
  const PredictionRequest request{parse_source(arguments.text("data")), arguments.text("id"),
                                  job.on_note, job.backend.threads};
  if (arguments.has("output")) {
    const std::filesystem::path file = arguments.text("output");
    require_safe_output(file, predictions_ending(file), run, files_of(request.source));
    write_predictions(loaded, request, file);
  } else {
    write_predictions(loaded, request, std::cout);
  }
  return 0;
}

}  // namespace

Command predict_command() {
  return {"predict",
          "Write a run's prediction for each sample, in order.",
          {run_option(),
           required_option("--data", "SOURCE", "The samples. They need no labels."),
           {"-o,--output", "FILE", "CSV, .npy or .safetensors; by default CSV on standard output."},
           {"--id", "COLUMN", "A column of the table to carry through."},
           set_option(),
           threads_option()},
          run_predict};
}

}  // namespace dagweft::cli
