#include <dagweft/support/cgroup.hpp>

#include <doctest/doctest.h>

#include <fstream>
#include <map>

#include <dagweft/tests/scratch.hpp>

namespace dagweft {
namespace {

/// A folder that stands for `/`, with those files.
struct MockHost : testing::Scratch {
  explicit MockHost(const std::map<std::string, std::string>& files) {
    for (const auto& [name, text] : files) {
      create_directories((*this / name).parent_path());
      std::ofstream(*this / name) << text << '\n';
    }
  }

  std::optional<double> cores() const { return cgroup_cpu_quota(*this / ""); }
  std::optional<int64_t> memory() const { return cgroup_memory_limit(*this / ""); }
};

TEST_CASE("cgroups: v2 gives the tightest limits along the process's own path") {
  const MockHost host(
      {{"proc/self/cgroup", "0::/jobs/job:7/task"},
       {"proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"},
       {"sys/fs/cgroup/jobs/cpu.max", "800000 100000"},
       {"sys/fs/cgroup/jobs/memory.max", "1000"},
       {"sys/fs/cgroup/jobs/job:7/cpu.max", "125000 50000"},
       {"sys/fs/cgroup/jobs/job:7/memory.max", "2000"},
       {"sys/fs/cgroup/jobs/job:7/task/cpu.max", "max 100000"},
       {"sys/fs/cgroup/jobs/job:7/task/memory.max", "max"},
       {"sys/fs/cgroup/jobs/other/cpu.max", "1000 100000"},
       {"sys/fs/cgroup/jobs/other/memory.max", "1"}});
  CHECK(host.cores() == 2.5);
  CHECK(host.memory() == 1000);
}

TEST_CASE("cgroups: v1 has a path and a mount for each controller") {
  const MockHost host({{"proc/self/cgroup", "5:cpuset:/c\n4:cpu,cpuacct:/a/b\n3:memory:/m/n\n0::/"},
                       {"proc/self/mountinfo",
                        "31 30 0:27 / /groups/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                        "32 30 0:28 / /groups/the\\040memory rw - cgroup cgroup rw,memory"},
                       {"groups/cpu,cpuacct/a/cpu.cfs_quota_us", "300000"},
                       {"groups/cpu,cpuacct/a/cpu.cfs_period_us", "100000"},
                       {"groups/cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1"},
                       {"groups/cpu,cpuacct/a/b/cpu.cfs_period_us", "100000"},
                       {"groups/cpu,cpuacct/c/cpu.cfs_quota_us", "100000"},
                       {"groups/cpu,cpuacct/c/cpu.cfs_period_us", "100000"},
                       {"groups/the memory/m/memory.limit_in_bytes", "9223372036854771712"},
                       {"groups/the memory/m/n/memory.limit_in_bytes", "5000000000"}});
  CHECK(host.cores() == 3);
  CHECK(host.memory() == 5'000'000'000);
}

TEST_CASE("cgroups: a container sees only the groups below its own") {
  const MockHost host({{"proc/self/cgroup", "3:memory:/docker/abc/inner"},
                       {"proc/self/mountinfo",
                        "32 30 0:28 /docker/abc /sys/fs/cgroup/memory ro - cgroup none rw,memory\n"
                        "33 30 0:28 /docker/xyz /other ro - cgroup none rw,memory"},
                       {"other/memory.limit_in_bytes", "1"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "900"},
                       {"sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "700"},
                       {"sys/fs/cgroup/memory/docker/memory.limit_in_bytes", "2"}});
  CHECK(host.memory() == 700);
  CHECK_FALSE(host.cores());
}

TEST_CASE("cgroups: without a table of mounts the usual places are read") {
  const MockHost host({{"proc/self/cgroup", "3:memory:/a\n0::/b"},
                       {"sys/fs/cgroup/memory/a/memory.limit_in_bytes", "900"},
                       {"sys/fs/cgroup/cpu.max", "50000 100000"}});
  CHECK(host.memory() == 900);
  CHECK(host.cores() == 0.5);
  CHECK_FALSE(MockHost({{"proc/self/cgroup", "nonsense"}}).memory());
}

}  // namespace
}  // namespace dagweft
