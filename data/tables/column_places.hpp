#pragma once

#include <dagweft/data/input_spec.hpp>

namespace dagweft {

/// For each of the numbers that one row of a table gives the input, the index in `fitted.columns`
/// of the column that makes it. A window repeats them for each of its steps.
std::vector<size_t> columns_of_places(const InputSpec& input, const FittedInput& fitted);

}  // namespace dagweft
