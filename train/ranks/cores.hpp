#pragma once

#include <dagweft/runtime/ranks/ranks.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft {

/// The threads for this rank: `requested`, or for 0 its part of the host's cores. Every rank must
/// call it.
///
/// Open MPI binds each rank to a core or a socket, however many are left idle. Where that is too
/// few, this frees the calling thread to use all the cores that `mpirun` itself may.
int claim_cores(Ranks& ranks, int requested);

/// A part of the cores in `own`, each divided equally among the sets that hold it. At least 1.
int fair_share_of_cores(const CoreSet& own, const std::vector<CoreSet>& all);

}  // namespace dagweft
