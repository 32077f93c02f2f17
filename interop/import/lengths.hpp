#pragma once

#include <dagweft/ir/sym_int.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft::importer {

using dagweft::to_string;

/// A named dimension, and the number or the other name that it must equal for `value` to be 0.
std::optional<std::pair<std::string, SymInt>> root_of(const SymInt& value);

/// The importer assumes no size for any name, so what it folds holds for all sizes.
using Lengths = std::vector<SymInt>;

SymInt product_of(std::span<const SymInt> lengths);
Lengths lengths_of(const Sizes& sizes);
bool all_fixed(const Lengths& lengths);
/// Refuses unless all are fixed.
Sizes values_of(const Lengths& lengths);
std::string to_string(const Lengths& lengths);

/// As a model file writes it.
Json written(const SymInt& length);
Json written(const Lengths& lengths);

}  // namespace dagweft::importer
