#pragma once

#include <array>

#include <dagweft/ir/op.hpp>

namespace dagweft {

// Each is defined in the file of its name.
OpDefs source_ops();
OpDefs arithmetic_ops();
OpDefs function_ops();
OpDefs activation_ops();
OpDefs shape_ops();
OpDefs pad_and_flip_ops();
OpDefs index_ops();
OpDefs sparse_ops();
OpDefs reduce_ops();
OpDefs scan_ops();
OpDefs matmul_ops();
OpDefs convolution_ops();
OpDefs window_ops();
OpDefs normalization_ops();
OpDefs softmax_ops();
OpDefs attention_ops();
OpDefs rotation_ops();
OpDefs recurrent_ops();
OpDefs ctc_ops();
OpDefs optimizer_ops();
OpDefs collective_ops();
OpDefs custom_call_ops();
OpDefs custom_gradient_ops();

inline constexpr std::array op_families = {
    source_ops,       arithmetic_ops,  function_ops,       activation_ops,    shape_ops,
    pad_and_flip_ops, index_ops,       sparse_ops,         reduce_ops,        scan_ops,
    matmul_ops,       convolution_ops, window_ops,         normalization_ops, softmax_ops,
    attention_ops,    rotation_ops,    recurrent_ops,      ctc_ops,           optimizer_ops,
    collective_ops,   custom_call_ops, custom_gradient_ops};

}  // namespace dagweft
