#include <dagweft/support/cores.hpp>

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include <dagweft/support/cgroup.hpp>
#include <dagweft/support/topology.hpp>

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

const Topology& host_topology() {
  static const Topology topology = read_topology();
  return topology;
}

/// Unless a variable or the quota says otherwise, one thread for each of those cores.
int threads_for(const CoreSet& cores) {
  const size_t count = cores.any() ? cores.count() : host_topology().cores.size();
  return std::min(
      {count_in_environment("OMP_NUM_THREADS").value_or(std::max(static_cast<int>(count), 1)),
       quota_cores(), count_in_environment("OMP_THREAD_LIMIT").value_or(most_cores)});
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

CoreSet without_siblings(const CoreSet& cores) { return host_topology().without_siblings(cores); }

int default_threads() { return threads_for(without_siblings(allowed_cores())); }

int default_job_threads() { return threads_for(allowed_cores()); }

int64_t core_cache_bytes() {
  return std::clamp<int64_t>(host_topology().core_cache_bytes, 512 << 10, 2 << 20);
}

}  // namespace dagweft
