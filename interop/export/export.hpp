#pragma once

#include <filesystem>

#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft::interop {

/// Writes the model's outputs in inference as an ONNX file, with its scaling folded in. Returns a
/// warning for each named dimension that the file has to fix at its present size.
Diagnostics export_onnx(const LoadedModel& loaded, const std::filesystem::path& file);

}  // namespace dagweft::interop
