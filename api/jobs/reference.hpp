#pragma once

#include <string>
#include <string_view>

// What dagweft can say of itself.

namespace dagweft {

/// A line each for the release, oneDNN's release and the instruction set in use.
std::string version_text();

/// A line for each op.
std::string list_ops();
/// Throws a UsageError if there is no op of that name.
std::string describe_op(std::string_view name);

/// The whole path of the model's setting with that key, such as `train.epochs`; empty if none has
/// it.
std::string path_of_setting(std::string_view key);

}  // namespace dagweft
