#pragma once

#include <filesystem>

#include <dagweft/data/array_files.hpp>
#include <dagweft/interop/export/graph_builder.hpp>

namespace dagweft::interop::exporter {

/// Atomically. Throws an Error if the weights pass what one ONNX file can hold.
void write_onnx(const std::filesystem::path& file, const OnnxGraphBuilder& builder,
                const std::string& name, const Metadata& metadata);

}  // namespace dagweft::interop::exporter
