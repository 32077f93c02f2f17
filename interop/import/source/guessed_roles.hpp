#pragma once

#include <dagweft/interop/import/source/graph_editor.hpp>

namespace dagweft::importer {

/// Gives each initializer the role that its name, its values and its readers suggest. Where
/// `names_are_state`, only the model's parameters and buffers have names that are not made up.
/// Returns the paths that were taken for buffers on no firmer ground than that.
std::vector<std::string> guess_roles(const OnnxGraph& graph, GraphEditor& editor,
                                     bool names_are_state);

}  // namespace dagweft::importer
