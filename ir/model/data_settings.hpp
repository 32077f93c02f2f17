#pragma once

#include <dagweft/support/field.hpp>

namespace dagweft {

/// The keys of a model's `data` section.
Fields data_fields();

/// Adds the faults that fields cannot express, such as a source of the wrong form or settings for
/// an input that the model lacks. `data` comes from `read_fields`. Reads no file.
void check_data_settings(const Object& data, const std::vector<std::string_view>& input_names,
                         Diagnostics& diagnostics);

}  // namespace dagweft
