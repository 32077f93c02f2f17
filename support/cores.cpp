#include <dagweft/support/cores.hpp>

#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <thread>
#include <vector>

#include <dagweft/support/cgroup.hpp>

namespace dagweft {
namespace {

constexpr int most_cores = CoreSet().size();
static_assert(most_cores <= CPU_SETSIZE);

CoreSet to_core_set(const cpu_set_t& mask) {
  CoreSet cores;
  for (int core = 0; core < most_cores; ++core) cores[core] = CPU_ISSET(core, &mask);
  return cores;
}

/// Empty unless OpenMP binds threads.
std::vector<CoreSet> openmp_places() {
  if (omp_get_proc_bind() == omp_proc_bind_false) return {};
  std::vector<CoreSet> places(omp_get_num_places());
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) {
      if (core < most_cores) places[place].set(core);
    }
  }
  return places;
}

/// The number that the variable starts with, if that is positive.
std::optional<int> count_in_environment(const char* name) {
  const char* const text = std::getenv(name);
  const int64_t count = text ? std::strtoll(text, nullptr, 10) : 0;
  if (count <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>(count, most_cores));
}

int count_allowed_cores() {
  const size_t count = allowed_cores().count();
  return static_cast<int>(count > 0 ? count : std::max(std::thread::hardware_concurrency(), 1U));
}

}  // namespace

CoreSet allowed_cores(pthread_t thread) {
  static const std::vector<CoreSet> places = openmp_places();
  cpu_set_t mask;
  if (pthread_getaffinity_np(thread, sizeof(mask), &mask) != 0) return {};
  CoreSet cores = to_core_set(mask);
  if (std::ranges::count(places, cores) == 0) return cores;
  for (const CoreSet& place : places) cores |= place;
  return cores;
}

CoreSet cores_of_process(pid_t process) {
  cpu_set_t mask;
  return sched_getaffinity(process, sizeof(mask), &mask) == 0 ? to_core_set(mask) : CoreSet();
}

void run_on_cores(const CoreSet& cores) {
  cpu_set_t mask{};
  for (int core = 0; core < most_cores; ++core) {
    if (cores[core]) CPU_SET(core, &mask);
  }
  sched_setaffinity(0, sizeof(mask), &mask);
}

int quota_cores() {
  static const double quota = cgroup_cpu_quota().value_or(most_cores);
  return static_cast<int>(std::clamp<double>(quota, 1, most_cores));
}

int default_threads() {
  const std::optional<int> wanted = count_in_environment("OMP_NUM_THREADS");
  return std::min({wanted ? *wanted : count_allowed_cores(), quota_cores(),
                   count_in_environment("OMP_THREAD_LIMIT").value_or(most_cores)});
}

int64_t core_cache_bytes() {
  static const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return std::clamp<int64_t>(reported, 512 << 10, 2 << 20);
}

}  // namespace dagweft
