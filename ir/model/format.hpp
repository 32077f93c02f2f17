#pragma once

#include <dagweft/support/json.hpp>

namespace dagweft {

/// The text of a model file, or of a file of blocks, in the one layout: a node a line. The model
/// may have any faults.
std::string format_model(const Json& model);

/// The same for a model just as `parse_json` gave it, whose keys, texts and numbers keep their
/// spelling. So only white space changes.
std::string format_model_as_written(const Json& parsed);

}  // namespace dagweft
