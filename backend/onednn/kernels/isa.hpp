#pragma once

namespace dagweft::onednn {

/// Keeps the Highway kernels to the instructions that oneDNN uses, so that ONEDNN_MAX_CPU_ISA holds
/// for the whole step.
void match_onednn_isa();

bool has_avx2();
bool has_avx512();
bool has_amx();

}  // namespace dagweft::onednn
