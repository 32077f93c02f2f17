#pragma once

#include <dagweft/backend/onednn/lowering/lowering.hpp>

namespace dagweft::onednn {

/// The result of a `random_uniform` node. Each draw depends on its element's row-major index and
/// not on its address, so the result can be made in whatever layout its reader wants.
BufferView add_random_draws(Lowering& lowering, const Node& node, const Layout& layout);

}  // namespace dagweft::onednn
