#include <dagweft/support/cgroup.hpp>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

/// Where a hierarchy of groups is mounted. A container often sees only the part below `top`.
struct Mount {
  fs::path folder;
  fs::path top = "/";
};

bool lists(const std::string& names, const std::string& name) {
  return ("," + names + ",").find("," + name + ",") != std::string::npos;
}

/// `mountinfo` writes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string text) {
  for (size_t at = 0; (at = text.find('\\', at)) != std::string::npos; ++at) {
    const auto code = std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8);
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

/// Those of a v1 controller, or for an empty name those of v2. The usual place is always tried.
std::vector<Mount> mounts_of(const fs::path& root, const std::string& controller) {
  const fs::path usual = controller.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller;
  std::vector<Mount> mounts;
  std::ifstream table(root / "proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    std::string skipped, top, folder, type, options;
    std::istringstream fields(line);
    fields >> skipped >> skipped >> skipped >> top >> folder;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    if (controller.empty() ? type == "cgroup2" : type == "cgroup" && lists(options, controller))
      mounts.push_back({unescaped(folder), unescaped(top)});
  }
  if (std::ranges::count(mounts, usual, &Mount::folder) == 0) mounts.push_back({usual});
  return mounts;
}

/// Adds the mount's own folder, and each one from there down to the group.
void add_folders(const fs::path& root, const Mount& mount, const fs::path& group,
                 std::vector<fs::path>& folders) {
  const fs::path below = group.lexically_relative(mount.top);
  if (std::ranges::count(below, "..") > 0) return;
  fs::path folder = root / mount.folder.relative_path();
  folders.push_back(folder);
  for (const fs::path& name : below) folders.push_back(folder /= name);
}

/// The folders of all groups whose limits on that controller bind this process.
std::vector<fs::path> group_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    std::string id, controllers, group;
    std::istringstream fields(line);
    std::getline(std::getline(std::getline(fields, id, ':'), controllers, ':'), group);
    const bool is_v2 = controllers.empty();
    if (!is_v2 && !lists(controllers, controller)) continue;
    for (const Mount& mount : mounts_of(root, is_v2 ? "" : controller))
      add_folders(root, mount, group, folders);
  }
  return folders;
}

/// No limit is written as `max` or as -1, or its file is missing. All three leave `least` alone.
template <class Number>
void tighten(std::optional<Number>& least, Number limit) {
  if (limit > 0) least = std::min(least.value_or(limit), limit);
}

}  // namespace

std::optional<double> cgroup_cpu_quota(const fs::path& root) {
  std::optional<double> least;
  for (const fs::path& folder : group_folders(root, "cpu")) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (period > 0) tighten(least, quota / period);
  }
  return least;
}

std::optional<int64_t> cgroup_memory_limit(const fs::path& root) {
  std::optional<int64_t> least;
  for (const fs::path& folder : group_folders(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      int64_t bytes = 0;
      std::ifstream(folder / file) >> bytes;
      tighten(least, bytes);
    }
  }
  return least;
}

}  // namespace dagweft
