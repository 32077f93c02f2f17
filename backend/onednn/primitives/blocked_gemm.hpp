#pragma once

#include <dagweft/backend/onednn/primitives/gemm.hpp>

// Our own matmul: blocks that fit in the caches, around the kernel of `gemm_panel.hpp`.

namespace dagweft::onednn {

Primitive make_blocked_gemm(const Gemm& gemm);

/// As `packed_bytes` and `make_packing`.
int64_t packed_panel_bytes(const Gemm& gemm);
Primitive make_panel_packing(const Gemm& gemm);

}  // namespace dagweft::onednn
