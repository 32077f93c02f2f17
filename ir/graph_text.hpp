#pragma once

#include <string>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// The graph for people to read, with a line for each node:
///
///     %3 = dense(%0, %1, transposed=false) : [batch, 8]  # encoder.fc
///
/// It leaves out attributes at their defaults and shortens long ones, so it cannot be read back.
/// `to_json` is the complete form.
std::string to_text(const Graph& graph);

}  // namespace dagweft
