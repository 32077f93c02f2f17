#pragma once

#include <array>

#include <dagweft/ir/op.hpp>

namespace dagweft {

// Each is defined in the file of its name.
OpDefs linear_layers();
OpDefs convolution_layers();
OpDefs pooling_layers();
OpDefs interpolation_layers();
OpDefs padding_layers();
OpDefs normalization_layers();
OpDefs dropout_layers();
OpDefs random_layers();
OpDefs attention_layers();
OpDefs rotary_layers();
OpDefs recurrent_layers();
OpDefs activation_layers();
OpDefs formula_layers();
OpDefs rounding_layers();
OpDefs creation_layers();
OpDefs indexing_layers();
OpDefs scattering_layers();
OpDefs sorting_layers();
OpDefs patches_layers();
OpDefs einsum_layers();
OpDefs similarity_layers();
OpDefs shape_layers();
OpDefs slicing_layers();
OpDefs reduction_layers();
OpDefs class_loss_layers();
OpDefs element_loss_layers();
OpDefs distribution_loss_layers();
OpDefs sequence_loss_layers();
OpDefs distance_layers();
OpDefs sound_layers();
OpDefs table_layers();

inline constexpr std::array layer_families = {
    linear_layers,        convolution_layers,  pooling_layers,
    interpolation_layers, padding_layers,      normalization_layers,
    dropout_layers,       random_layers,       attention_layers,
    rotary_layers,        recurrent_layers,    activation_layers,
    shape_layers,         slicing_layers,      reduction_layers,
    class_loss_layers,    element_loss_layers, distribution_loss_layers,
    sequence_loss_layers, distance_layers,     formula_layers,
    rounding_layers,      creation_layers,     indexing_layers,
    scattering_layers,    sorting_layers,      patches_layers,
    einsum_layers,        similarity_layers,   sound_layers,
    table_layers};

}  // namespace dagweft
