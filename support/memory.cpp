#include <dagweft/support/memory.hpp>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <limits>

#include <dagweft/support/cgroup.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

constexpr int64_t unlimited = std::numeric_limits<int64_t>::max();

int64_t status_bytes(std::string_view label) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(label)) return std::strtoll(&line[label.size()], nullptr, 10) * 1024;
  }
  return 0;
}

int64_t resource_limit(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return unlimited;
  return static_cast<int64_t>(std::min<uint64_t>(limit.rlim_cur, unlimited));
}

int64_t mapping_limit() { return std::min(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)); }

}  // namespace

int64_t resident_bytes() { return status_bytes("VmRSS:"); }

// `getrusage` would count the peak of the program that started this one.
int64_t peak_resident_bytes() { return status_bytes("VmHWM:"); }

int64_t available_bytes() {
  static const int64_t bytes =
      std::min<int64_t>({sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                         cgroup_memory_limit().value_or(unlimited), mapping_limit()});
  return bytes;
}

bool has_mapping_limit() { return mapping_limit() != unlimited; }

bool can_map(int64_t bytes) {
  if (!has_mapping_limit()) return true;
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return false;
  munmap(start, bytes);
  return true;
}

const char* out_of_memory_message() {
  if (!has_mapping_limit()) return "out of memory";
  const int64_t limit = mapping_limit();
  thread_local std::array<char, 96> text;
  std::snprintf(text.data(), text.size(),
                "out of memory: `ulimit -%c` allows this process only %" PRId64 " MiB",
                limit == resource_limit(RLIMIT_AS) ? 'v' : 'd', limit >> 20);
  return text.data();
}

std::string memory_size_text(int64_t bytes) {
  const double mebibytes = std::ceil(static_cast<double>(bytes) / 0x1p20);
  if (mebibytes < 10'000) return fmt::format("{:.0f} MiB", mebibytes);
  return fmt::format("{:.1f} GiB", mebibytes / 1024);
}

void require_room(int64_t bytes, std::string_view what, std::string help) {
  if (bytes < available_bytes()) return;
  throw Error(Code::resources,
              fmt::format("{} needs at least {} of memory, and there is only {}", what,
                          memory_size_text(bytes), memory_size_text(available_bytes())),
              {}, std::move(help));
}

}  // namespace dagweft
