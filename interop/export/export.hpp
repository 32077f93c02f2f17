#pragma once

#include <filesystem>

#include <dagweft/interop/export/export_options.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft::interop {

/// Whether the model reads the rows of a table, in a way that ONNX can follow.
bool can_export_columns(const LoadedModel& loaded);

/// Writes the model's outputs in inference as an ONNX file, with its scaling folded in. Returns a
/// warning for each named dimension that the file has to fix at its present size.
Diagnostics export_onnx(const LoadedModel& loaded, const std::filesystem::path& file,
                        const ExportOptions& options);

}  // namespace dagweft::interop
