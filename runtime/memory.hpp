#pragma once

#include <optional>

#include <dagweft/backend/backend.hpp>
#include <dagweft/support/memory.hpp>

namespace dagweft {

/// Throws an Error with the figure if the program needs more than `available_bytes`.
void require_room_in_memory(const ProgramReport& report);

/// Of a size such as `500MB` or `1.5 GB`, in powers of 1024; empty if it is none.
std::optional<int64_t> parse_memory_size(std::string_view text);

}  // namespace dagweft
