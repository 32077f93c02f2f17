#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/plan_builder.hpp>
#include <dagweft/backend/onednn/primitives/descriptors.hpp>

namespace dagweft::onednn {

/// One of the three passes of a convolution, as oneDNN's own primitive. Activations are
/// channels-last, and the result is f32.
///
/// The primitive's arguments are the pass's activations, which are listed below, then any bias and
/// the post-ops' operands, and last the weights or their gradient.
struct ConvolutionPass {
  enum class Kind {
    forward,      ///< The input, and the output.
    input_grad,   ///< The gradient of the output, and that of the input.
    weight_grad,  ///< The gradient of the output, and the input.
  };

  ConvolutionPass(const PlanBuilder& plan, Kind which, Geometry whole);

  /// The same pass over a part of the convolution.
  ConvolutionPass over(Geometry part) const;
  ConvolutionPass over_images(int64_t images) const;

  /// With the layout of weights that is fastest. Both are empty if oneDNN has no code for it.
  dnnl::primitive_desc describe() const;
  dnnl::primitive_desc describe(const dnnl::memory::desc& weights) const;
  Primitive make(const dnnl::primitive_desc& descriptor, int threads) const;

  /// The layout in which the descriptor takes the weights, or gives their gradient.
  dnnl::memory::desc packed_weights(const dnnl::primitive_desc& descriptor) const;
  /// This pass's weights as they lie within that tensor, which may hold more channels.
  dnnl::memory::desc weights_within(const BufferView& weight) const;

  Kind kind;
  Geometry geometry;
  Precision precision;  ///< Of the operands that it multiplies.
  bool has_bias = false;
  std::vector<PostOp> post_ops;
};

/// Whether oneDNN has no optimized kernel for the geometry, and would run reference loops or
/// im2col.
bool is_fallback(const dnnl::primitive_desc& descriptor);

}  // namespace dagweft::onednn
