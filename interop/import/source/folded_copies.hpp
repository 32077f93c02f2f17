#pragma once

#include <dagweft/interop/import/source/graph_editor.hpp>

namespace dagweft::importer {

/// PyTorch's older exporter folds a copy of a parameter, under a number, for each use that
/// transposes or reshapes it. This points those uses back at one tensor.
void tie_folded_copies(OnnxGraph& graph, GraphEditor& editor);

}  // namespace dagweft::importer
