#pragma once

#include <map>
#include <string_view>

namespace dagweft {

/// The texts of files by name, as they were at build time. CMake's `dagweft_embed` defines the
/// functions that return them.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;

}  // namespace dagweft
