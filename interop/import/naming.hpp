#pragma once

#include <string>
#include <vector>

#include <dagweft/interop/unique_names.hpp>

namespace dagweft::importer {

struct Step;

using interop::UniqueNames;

/// Exporters number the tensors that they make up: `onnx::MatMul_787`, `val_12`, `43`.
bool is_made_up(std::string_view name);
/// Whether a JSON file can hold it as it is.
bool is_utf8(const std::string& text);

/// A name of another tool as a path of ours: `gpu_0/conv:0` is `gpu_0.conv_0`.
std::string path_from(std::string_view name);

/// What each step would best be called: as in PyTorch, where its weights or its node tell.
std::vector<std::string> natural_names(const std::vector<const Step*>& steps);

}  // namespace dagweft::importer
