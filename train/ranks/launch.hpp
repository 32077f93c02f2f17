#pragma once

#include <dagweft/runtime/ranks/ranks.hpp>

namespace dagweft {

enum class Launcher { other, open_mpi, hydra_by_port };

/// What a launcher such as `mpirun` or `srun` has told this process through its environment.
struct Launch {
  int rank = 0;
  int size = 1;  ///< 0 if only MPI can tell.
  Launcher launcher = Launcher::other;
};

Launch read_launch();

/// All that were launched with this process. If there are others, the first call loads MPI and
/// waits for them; MPI ends with the process. Throws an Error if they cannot be joined.
Ranks& launched_ranks();

}  // namespace dagweft
