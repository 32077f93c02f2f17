#pragma once

#include <vector>

#include <dagweft/support/cores.hpp>

namespace dagweft {

/// The whole machine, whichever part of it this process may use.
struct Topology {
  std::vector<CoreSet> cores;  ///< The hardware threads of each.
  /// The least L2 cache that any core has to itself; 0 if that is not known. A run then plans alike
  /// whichever kind of core it starts on.
  int64_t core_cache_bytes = 0;

  /// Keeps the first of each core's hardware threads that are in the set.
  CoreSet without_siblings(CoreSet threads) const;
};

/// Asks hwloc. Empty if the system does not tell.
Topology read_topology();

}  // namespace dagweft
