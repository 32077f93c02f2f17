#pragma once

#include <string>
#include <vector>

#include <dagweft/interop/import/ownership.hpp>
#include <dagweft/interop/unique_names.hpp>

namespace dagweft::importer {

using interop::UniqueNames;

/// A name of another tool as a path of ours: `gpu_0/conv:0` is `gpu_0.conv_0`.
std::string path_from(std::string_view name);

/// `/layer1/layer1.0/conv1/Conv` lies in `layer1.0.conv1`.
std::string module_around(const OnnxNode& node);

/// What each step would best be called: as in PyTorch, where its weights or its node tell.
std::vector<std::string> natural_names(const std::vector<const Step*>& steps, const Owners& owners);

}  // namespace dagweft::importer
