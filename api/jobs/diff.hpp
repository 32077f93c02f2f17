#pragma once

#include <dagweft/api/jobs/job.hpp>

namespace dagweft {

struct DiffRequest {
  std::filesystem::path before;  ///< These two are model files or runs.
  std::filesystem::path after;
  /// If given, it gets a drawing of the second model with the changes marked. It must pass
  /// `drawing_file_fault`.
  std::filesystem::path drawing;
  bool left_to_right = false;
};

/// What differs, as lines of text; empty if nothing does. Throws an Error if a model has a fault.
std::string diff_models(const DiffRequest& request);

}  // namespace dagweft
