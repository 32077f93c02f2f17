#include <iostream>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/train/predict/source_predictions.hpp>

namespace dagweft::cli {
namespace {

void note_misleading_ending(const std::filesystem::path& file) {
  for (const char* ending : {".xlsx", ".parquet", ".json", ".jsonl", ".tsv", ".npz", ".gz"}) {
    if (file.extension() == ending) print_note(file.string() + " holds CSV, despite its ending");
  }
}

int run_predict(const Arguments& arguments) {
  const JobOptions job = job_from(arguments);
  const StoredModel run = model_from(arguments);
  Instance instance = instantiate(run, run.weights(), job);
  const PredictionRequest request{parse_source(arguments.text("data")), arguments.text("id"),
                                  job.on_note, job.backend.threads};
  if (arguments.has("output")) {
    write_predictions(instance, request, arguments.text("output"));
    note_misleading_ending(arguments.text("output"));
  } else {
    write_predictions(instance, request, std::cout);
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
