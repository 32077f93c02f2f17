#pragma once

#include <string>

namespace dagweft::onednn {

/// Of the oneDNN that is loaded, such as `3.13.0`.
std::string library_version();

/// What the kernels use here, as `ONEDNN_MAX_CPU_ISA` spells it.
std::string instruction_set();

}  // namespace dagweft::onednn
