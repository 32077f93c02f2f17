#include <dagweft/support/topology.hpp>

#include <hwloc.h>

#include <algorithm>
#include <memory>

namespace dagweft {
namespace {

/// Looks for nothing but cores and their L2 caches, and never moves the calling thread to do so.
bool discover(hwloc_topology_t machine) {
  hwloc_topology_set_all_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
  for (const hwloc_obj_type_t type : {HWLOC_OBJ_CORE, HWLOC_OBJ_L2CACHE})
    hwloc_topology_set_type_filter(machine, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_flags(
      machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING |
                   HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                   HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
  return hwloc_topology_load(machine) == 0;
}

CoreSet threads_of(hwloc_obj_t core) {
  CoreSet threads;
  for (unsigned thread = 0; thread < threads.size(); ++thread)
    threads[thread] = hwloc_bitmap_isset(core->cpuset, thread) != 0;
  return threads;
}

/// Efficiency cores share an L2 cache in clusters.
int64_t cache_of(hwloc_topology_t machine, hwloc_obj_t core) {
  const hwloc_obj* cache = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_L2CACHE, core);
  if (!cache) return 0;
  return static_cast<int64_t>(cache->attr->cache.size) /
         hwloc_get_nbobjs_inside_cpuset_by_type(machine, cache->cpuset, HWLOC_OBJ_CORE);
}

}  // namespace

CoreSet Topology::without_siblings(CoreSet threads) const {
  for (const CoreSet& core : cores) {
    const CoreSet own = core & threads;
    if (own.count() < 2) continue;
    size_t first = 0;
    while (!own[first]) ++first;
    (threads &= ~core).set(first);
  }
  return threads;
}

Topology read_topology() {
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) != 0) return {};
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(machine,
                                                                          hwloc_topology_destroy);
  if (!discover(machine)) return {};
  Topology topology;
  std::vector<int64_t> caches;
  for (hwloc_obj_t core = nullptr;
       (core = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_CORE, core));) {
    topology.cores.push_back(threads_of(core));
    caches.push_back(cache_of(machine, core));
  }
  if (!caches.empty()) topology.core_cache_bytes = std::ranges::min(caches);
  return topology;
}

}  // namespace dagweft
