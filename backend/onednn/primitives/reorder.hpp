#pragma once

#include <dagweft/backend/onednn/primitives/primitive.hpp>
#include <dagweft/ir/types.hpp>

namespace dagweft::onednn {

/// Copies elements from one set of strides to another. Its arguments are the source and the target.
Primitive make_reorder(const Sizes& sizes, DType dtype, const Sizes& from, const Sizes& to,
                       int threads);

/// The same for a single copy outside a step, where creating a primitive would cost more than it
/// saves.
void copy_strided(const Sizes& sizes, DType dtype, const std::byte* source, const Sizes& from,
                  std::byte* target, const Sizes& to);

}  // namespace dagweft::onednn
