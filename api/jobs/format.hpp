#pragma once

#include <dagweft/api/jobs/job.hpp>

namespace dagweft {

/// The text in the one layout of model files. Throws an Error if it is not JSON.
std::string formatted_text(Source source);

/// Whether a model file, or a run's, was in another layout. Unless `check_only`, it is then
/// replaced. Throws an Error if it cannot be read or written, or is not JSON.
bool format_file(const std::filesystem::path& model, bool check_only);

}  // namespace dagweft
