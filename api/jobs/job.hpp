#pragma once

#include <filesystem>
#include <stdexcept>

#include <dagweft/support/listener.hpp>

// What all jobs take. A job goes from files to files, and returns plain values for a front end
// to show.

namespace dagweft {

/// A model file or a run, and what to change in it as it is read.
struct ModelSource {
  std::filesystem::path path;
  std::vector<std::string> overrides;                  ///< Each is `PATH=VALUE`.
  std::vector<std::pair<std::string, int64_t>> sizes;  ///< Of named dimensions.
};

struct JobOptions {
  int threads = 0;  ///< 0 means one for each core.
  Listener listener;
};

/// The request itself is wrong, where an Error is a fault in the model, the data or the run.
struct UsageError : std::runtime_error {
  explicit UsageError(const std::string& message, std::string advice = {})
      : std::runtime_error(message), help(std::move(advice)) {}
  std::string help;
};

}  // namespace dagweft
