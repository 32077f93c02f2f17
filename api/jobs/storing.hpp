#pragma once

#include <dagweft/interop/import/import.hpp>
#include <dagweft/train/run/run_folder.hpp>

// What `Model` and the jobs share in making a run of ready weights.

namespace dagweft {

/// What a run made of that ONNX file knows.
RunFacts facts_of(const interop::Imported& imported, const std::filesystem::path& file);

/// For a run that is written whole, with no training. Throws an Error if the folder has weights
/// that may not be replaced.
IfRunExists policy_for_storing(const std::filesystem::path& folder, bool overwrite);

}  // namespace dagweft
