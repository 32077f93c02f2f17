#pragma once

#include <memory>

#include <dagweft/backend/onednn/kernels/vector_code.hpp>

namespace dagweft::onednn {

/// Vector code that is compiled for AVX-512 or AVX2, whichever oneDNN uses.
struct MachineCode {
  /// Runs over arrays of that length. It is null on other processors.
  void (*run)(void* const* ports, int64_t length) = nullptr;
  std::shared_ptr<const void> memory;
};

/// Equal code, such as that of repeated layers, is shared.
MachineCode compile_vector_code(const VectorCode& code);

}  // namespace dagweft::onednn
