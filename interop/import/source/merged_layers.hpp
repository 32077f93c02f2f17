#pragma once

#include <dagweft/interop/import/source/torch_record.hpp>

namespace dagweft::importer {

/// Two layers that start equal and read the same input, such as two norms of one tensor, leave
/// PyTorch's optimizer as one. This writes the second again, as a call on its own parameters.
void repeat_merged_layers(OnnxGraph& graph, const std::vector<State>& signature);

}  // namespace dagweft::importer
