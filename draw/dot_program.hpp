#pragma once

#include <string>

#include <dagweft/draw/graphviz.hpp>

namespace dagweft {

/// The `dot` that draws in that format: a path, or else a name to look for on the PATH.
std::string dot_program(PictureFormat format);

}  // namespace dagweft
