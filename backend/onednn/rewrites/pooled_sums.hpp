#pragma once

#include <dagweft/ir/passes/pipeline.hpp>

namespace dagweft::onednn {

/// The gradient of max pooling only moves each element within its channel. So a sum of it over all
/// positions, such as the gradient of a bias, can be taken of the smaller tensor before it.
Pass sum_before_unpooling();

}  // namespace dagweft::onednn
