#pragma once

#include <dagweft/backend/onednn/kernels/vector_code.hpp>

namespace dagweft::onednn {

/// Replaces each of `count` values by the function of it.
using MathKernel = void (*)(float* values, int64_t count);
MathKernel math_kernel(MathFunction function);

/// Runs the code over arrays of that length, on any processor. It makes a pass for each
/// instruction, so it is several times slower than machine code.
void interpret(const VectorCode& code, void* const* ports, int64_t length, void* scratch);
int64_t interpreter_scratch_bytes(const VectorCode& code);

}  // namespace dagweft::onednn
