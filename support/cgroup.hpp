#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

// The limits that a container or a job scheduler sets through control groups, v1 or v2. Each is the
// tightest of the process's own group and those above it, and is empty if none has one. `root` is
// the folder that holds `proc` and `sys`.

namespace dagweft {

/// The processor time that it may take, in cores.
std::optional<double> cgroup_cpu_quota(const std::filesystem::path& root = "/");

/// In bytes.
std::optional<int64_t> cgroup_memory_limit(const std::filesystem::path& root = "/");

}  // namespace dagweft
