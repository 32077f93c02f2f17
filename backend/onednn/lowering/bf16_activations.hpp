#pragma once

#include <vector>

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/uses.hpp>

namespace dagweft::onednn {

/// For each value, whether it is stored as bfloat16. Those are the large ones that follow from a
/// product and wait long for their last reader: activations that backward reads,
/// and gradients that wait for a sum over the batch. Inputs, outputs, weights and sums never are.
std::vector<bool> kept_in_bf16(const Graph& graph, const Uses& uses, const BackendOptions& options);

}  // namespace dagweft::onednn
