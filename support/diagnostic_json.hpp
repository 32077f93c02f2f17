#pragma once

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

/// For editors: a list with an object for each, which docs/model-file.md describes.
Json to_json(const Diagnostics& diagnostics);

}  // namespace dagweft
