#include <dagweft/data/memory.hpp>

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include <dagweft/ir/diagnostic.hpp>

namespace dagweft {
namespace {

/// What follows the label on its line of the file; empty if the file or the line is missing.
std::string text_after(const std::filesystem::path& file, std::string_view label) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(label)) return line.substr(label.size());
  }
  return {};
}

int64_t status_bytes(std::string_view label) {
  return std::strtoll(text_after("/proc/self/status", label).c_str(), nullptr, 10) * 1024;
}

int64_t least_memory_limit() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto obey = [&](const std::filesystem::path& file) {
    const int64_t limit = std::strtoll(text_after(file, "").c_str(), nullptr, 10);
    if (limit > 0) bytes = std::min(bytes, limit);
  };
  obey("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  std::filesystem::path group = "/sys/fs/cgroup";
  obey(group / "memory.max");
  for (const auto& name : std::filesystem::path(text_after("/proc/self/cgroup", "0::/"))) {
    obey((group /= name) / "memory.max");
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min<uint64_t>(bytes, limit.rlim_cur);
  }
  return bytes;
}

}  // namespace

int64_t resident_bytes() { return status_bytes("VmRSS:"); }

// `getrusage` would count the peak of the program that started this one.
int64_t peak_resident_bytes() { return status_bytes("VmHWM:"); }

int64_t available_bytes() {
  static const int64_t bytes = least_memory_limit();
  return bytes;
}

void require_room(int64_t bytes, std::string_view what, std::string help) {
  if (bytes < available_bytes()) return;
  throw Error(fmt::format("{} needs at least {} of memory, and there is only {}", what,
                          memory_size_text(bytes), memory_size_text(available_bytes())),
              {}, std::move(help));
}

std::string memory_size_text(int64_t bytes) {
  const double mebibytes = std::ceil(static_cast<double>(bytes) / 0x1p20);
  if (mebibytes < 10'000) return fmt::format("{:.0f} MiB", mebibytes);
  return fmt::format("{:.1f} GiB", mebibytes / 1024);
}

}  // namespace dagweft
