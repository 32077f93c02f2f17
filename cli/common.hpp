#pragma once

#include <optional>

#include <dagweft/cli/command.hpp>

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
Option interval_option(std::string help);

/// The model or run that was named, with `--set` and `--size`.
ModelSource model_from(const Arguments& arguments);
/// What `-o` names; empty if it was not given.
std::filesystem::path drawing_file_from(const Arguments& arguments);
std::optional<double> interval_from(const Arguments& arguments);
/// With `--threads`, and with notes and warnings going to standard error.
JobOptions job_from(const Arguments& arguments);

/// Makes the library's messages advise flags and commands.
void use_command_line_vocabulary();

}  // namespace dagweft::cli
