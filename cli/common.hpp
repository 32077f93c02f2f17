#pragma once

#include <dagweft/api/jobs.hpp>
#include <dagweft/cli/command.hpp>
#include <dagweft/train/run/output_file.hpp>

// The arguments that several commands share, and what they turn into.

namespace dagweft::cli {

Option model_option();
/// As `model_option`, for a command that needs weights.
Option run_option();
Option set_option();
Option size_option();
Option threads_option();
Option tune_option();
Option json_option();

/// The model or run that was named, with `--set` and `--size` applied.
StoredModel model_from(const Arguments& arguments);
/// With `--threads`, and with notes and warnings going to standard error.
JobOptions job_from(const Arguments& arguments);
/// As training would make it, with a run's weights, or else initial ones. It prints the model's
/// warnings.
LoadedModel instance_from(const Arguments& arguments, const JobOptions& job);

}  // namespace dagweft::cli
