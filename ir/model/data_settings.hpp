#pragma once

#include <filesystem>

#include <dagweft/support/field.hpp>

namespace dagweft {

inline constexpr int64_t max_folds = 100;

/// After the name of an array of ragged samples, it names the array of their lengths.
inline constexpr std::string_view lengths_suffix = ".lengths";

/// The keys of a model's `data` section.
Fields data_fields();

/// Puts the model's folder before each tokenizer's path, since the data may lie elsewhere.
void locate_tokenizers(Object& data, const std::filesystem::path& directory);

/// Adds the faults that fields cannot express, such as a source of the wrong form or settings for
/// an input that the model lacks. `data` comes from `read_fields`. Reads no file.
void check_data_settings(const Object& data, const std::vector<std::string_view>& input_names,
                         Diagnostics& diagnostics);

}  // namespace dagweft
