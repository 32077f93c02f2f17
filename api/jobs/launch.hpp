#pragma once

#include <optional>
#include <string>

// What a front end needs to know of a launcher such as `mpirun` or `srun`.

namespace dagweft {

/// This process's number, from 0. It does not start MPI.
int launch_rank();
/// How many processes were launched, or 0 if only MPI can tell. It does not start MPI.
int launch_size();

/// Waits for the other ranks, and returns how many there are in all. Throws an Error if they cannot
/// be joined.
int join_ranks();
/// Whether this is rank 0, which alone writes results. It joins the others first.
bool leads_ranks();

/// This rank's name, if it has failed and could not tell the others. It must then report the
/// failure itself.
std::optional<std::string> stranded_rank();

}  // namespace dagweft
