#pragma once

#include <dagweft/support/json.hpp>

namespace dagweft {

/// Of this release, such as `0.1.0`.
std::string_view version();

/// Throws an Error if the version that `what` was stored in, such as "this model", is a number
/// above `newest`. Nothing else in it can be trusted then, so this comes first.
void require_readable_version(std::string_view what, const Json& version, int64_t newest);

}  // namespace dagweft
