#pragma once

#include <cstdint>
#include <string>

// The memory that this process holds, and may hold.

namespace dagweft {

/// What this process holds now, and the most that it has held.
int64_t resident_bytes();
int64_t peak_resident_bytes();

/// The most that it could hold: the machine's memory, or the limit of its cgroup or of `ulimit`.
int64_t available_bytes();

/// Whether `ulimit -v` or `ulimit -d` is set. They count memory that is only reserved, too.
bool has_mapping_limit();
/// Whether those limits leave room to map that much more.
bool can_map(int64_t bytes);

/// "out of memory", with the limit if `ulimit` has set one. It allocates nothing, and works before
/// `main`.
const char* out_of_memory_message();

/// Such as `512 MiB`.
std::string memory_size_text(int64_t bytes);

/// Throws an Error with the figure if `what` takes more than `available_bytes`.
void require_room(int64_t bytes, std::string_view what, std::string help);

}  // namespace dagweft
