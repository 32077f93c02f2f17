#pragma once

#include <set>

#include <dagweft/interop/import/tensors/tensor.hpp>

// A parameter must stay one tensor, under its own name and in its own layout. Layers own it where
// they can keep that promise. Otherwise it stands among the model's `parameters`, and nodes read
// it.

namespace dagweft::importer {

using Parameters = std::set<const OnnxTensor*>;
using Owners = std::map<const Step*, const Step*>;

/// The parameters that these steps hold as known elements, and would copy, rename or rearrange.
Parameters parameters_without_owner(const std::vector<const Step*>& steps);

/// For each layer whose weights are just those of an earlier one, the first that has them.
Owners owners_of_shared_weights(const std::vector<const Step*>& steps);

/// The module that the weight's path names, if that path ends in the weight's own name; else empty.
std::string_view module_of(const Weight& weight);

}  // namespace dagweft::importer
