#pragma once

#include <span>
#include <string>
#include <vector>

#include <dagweft/backend/onednn/uses.hpp>

// Names for what buffers hold, by which programs share them. See `Buffer::contents`.

namespace dagweft::onednn {

/// The name of what `recipe` makes of those sources. Empty if a source has no name.
std::string derived_contents(std::string recipe, std::span<const std::string> sources);

/// For each value, its name, or an empty one. A value has a name if it is a variable that the graph
/// does not change, or follows from such by ops whose results cannot depend on how they are split.
std::vector<std::string> contents_of_values(const Graph& graph, const Uses& uses);

}  // namespace dagweft::onednn
