#pragma once

#include <cstdint>
#include <string>

namespace dagweft {

/// What this process holds now, and the most that it has held.
int64_t resident_bytes();
int64_t peak_resident_bytes();

/// The most that it could hold: the machine's memory, or the limit of its cgroup or of `ulimit`.
int64_t available_bytes();

/// Throws an Error with the figure if `what` takes more than that.
void require_room(int64_t bytes, std::string_view what, std::string help);

/// Such as `512 MiB`.
std::string memory_size_text(int64_t bytes);

}  // namespace dagweft
