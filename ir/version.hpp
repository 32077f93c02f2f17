#pragma once

#include <dagweft/ir/json.hpp>

namespace dagweft {

/// Throws an Error if the version that `what` was stored in, such as "this model", is a number
/// above `newest`. Nothing else in it can be trusted then, so this comes first.
void require_readable_version(std::string_view what, const Json& version, int64_t newest);

}  // namespace dagweft
