#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// The passes of a convolution that our indirect kernels run faster than oneDNN's.

namespace dagweft::onednn {

/// Groups of a few channels each. oneDNN gives each group a vector of its own, which is mostly
/// empty.
bool has_narrow_groups(const Geometry& geometry);
/// The forward pass or the input's gradient, whichever the node is.
void add_narrow_groups(Lowering& lowering, const Node& node, const Geometry& geometry,
                       const BufferView& source, const BufferView& weight,
                       const std::optional<BufferView>& bias);
/// For the weight's gradient, oneDNN is as fast unless a vector holds two groups or more.
bool has_groups_that_share_vectors(const Geometry& geometry);
void add_narrow_groups_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                                   const BufferView& gradient, const BufferView& x,
                                   const BufferView& result);

/// Whether the input's gradient of a strided convolution is best taken phase by phase.
bool suits_phases(const PlanBuilder& plan, const Geometry& geometry);
/// `weight` is laid out as [kernel..., out, in].
void add_input_grad_by_phases(Lowering& lowering, const Node& node, const Geometry& geometry,
                              const BufferView& gradient, const BufferView& weight);

}  // namespace dagweft::onednn
