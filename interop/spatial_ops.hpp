#pragma once

#include <array>

#include <dagweft/ir/op_id.hpp>

namespace dagweft {

/// The layers for one, two and three spatial axes, for which ONNX has a single op.
using SpatialOps = std::array<OpId, 3>;

inline constexpr SpatialOps conv_ops = {OpId::conv1d, OpId::conv2d, OpId::conv3d};
inline constexpr SpatialOps conv_transpose_ops = {OpId::conv_transpose1d, OpId::conv_transpose2d,
                                                  OpId::conv_transpose3d};
inline constexpr SpatialOps max_pool_ops = {OpId::max_pool1d, OpId::max_pool2d, OpId::max_pool3d};
inline constexpr SpatialOps avg_pool_ops = {OpId::avg_pool1d, OpId::avg_pool2d, OpId::avg_pool3d};
inline constexpr SpatialOps adaptive_max_pool_ops = {
    OpId::adaptive_max_pool1d, OpId::adaptive_max_pool2d, OpId::adaptive_max_pool3d};
inline constexpr SpatialOps adaptive_avg_pool_ops = {
    OpId::adaptive_avg_pool1d, OpId::adaptive_avg_pool2d, OpId::adaptive_avg_pool3d};

}  // namespace dagweft
