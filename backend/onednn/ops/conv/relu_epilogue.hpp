#pragma once

#include <dagweft/backend/onednn/lowering/lowering.hpp>

namespace dagweft::onednn {

/// For a convolution in our own kernels, whose only post-op is relu.
inline Epilogue absorb_relu(Lowering& lowering, const Node& node) {
  const Node* reader = lowering.uses.sole_reader(node.outputs[0]);
  if (!reader || !reader->is(OpId::relu)) return {.nodes = {&node}};
  return lowering.absorb_epilogue(node, channels_last(lowering.graph.type(node.outputs[0]).rank()));
}

}  // namespace dagweft::onednn
