#include <iostream>

#include <dagweft/api/jobs/inference.hpp>
#include <dagweft/cli/common.hpp>

namespace dagweft::cli {
namespace {

int run_predict(const Arguments& arguments) {
  const PredictRequest request{arguments.text("data"), arguments.all("id"),
                               interval_from(arguments),
                               static_cast<uint64_t>(arguments.count("seed", 0))};
  if (arguments.has("masks") &&
      (arguments.has("output") || arguments.has("id") || request.interval))
    throw UsageError("--masks writes only images, so it takes no --output, --id or --interval");
  if (arguments.has("masks")) {
    predict_masks(model_from(arguments), request.data, arguments.text("masks"),
                  arguments.has("overwrite"), job_from(arguments));
  } else if (arguments.has("output")) {
    predict_run(model_from(arguments), request, arguments.text("output"), job_from(arguments));
  } else {
    predict_run(model_from(arguments), request, std::cout, job_from(arguments));
  }
  return 0;
}

}  // namespace

Command predict_command() {
  return {"predict",
          "Write a run's prediction for each sample, in order.",
          {run_option(),
           required_option("--data", "SOURCE",
                           "The samples, which need no labels; - for CSV on standard input."),
           {"-o,--output", "FILE", "CSV, .npy or .safetensors; by default CSV on standard output."},
           {"--id", "COLUMN", "Carry this column of the table through, or several.",
            Option::Kind::texts},
           interval_option("Add bounds that hold this share of the true values, such as 0.8."),
           {"--seed", "N", "Of the model's random draws, if it has any.", Option::Kind::level},
           {"--masks", "FOLDER", "Write a segmentation's masks there, a PNG file for each image."},
           flag_option("--overwrite", "Replace masks that exist."),
           set_option(),
           threads_option()},
          run_predict};
}

}  // namespace dagweft::cli
