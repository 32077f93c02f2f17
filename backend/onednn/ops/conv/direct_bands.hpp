#pragma once

#include <dagweft/backend/onednn/ops/conv/bands.hpp>
#include <dagweft/backend/onednn/ops/conv/convolution_pass.hpp>

// A direct convolution that threads share out by bands. Each packs the weights of its own band just
// before it needs them, so they are still in its cache.

namespace dagweft::onednn {

/// Cuts by channels if the weights are larger than the images, and by lines otherwise. Empty if
/// oneDNN has no kernel for the bands of either cut.
Bands choose_bands(const ConvolutionPass& pass, int threads);

/// The forward pass or the input's gradient. `operands` are the pass's arguments but the weights.
Task convolving_by_bands(PlanBuilder& plan, const ConvolutionPass& pass, const Bands& bands,
                         std::vector<TaskOperand> operands, const BufferView& weight);

/// The first of the two steps of the weight gradient. It leaves each band's gradient in its last
/// operand, in oneDNN's layout.
Task weight_grad_by_bands(PlanBuilder& plan, const ConvolutionPass& pass, const Bands& bands,
                          std::vector<TaskOperand> operands);
/// The second step, which combines the gradients of the bands.
void add_band_unpacking(PlanBuilder& plan, const ConvolutionPass& pass, const Bands& bands,
                        BufferId packed, const BufferView& result);

}  // namespace dagweft::onednn
