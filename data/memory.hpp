#pragma once

#include <cstdint>
#include <string>

#include <dagweft/support/memory.hpp>

namespace dagweft {

/// Throws an Error with the figure if `what` takes more than `available_bytes`.
void require_room(int64_t bytes, std::string_view what, std::string help);

}  // namespace dagweft
