#pragma once

#include <dagweft/api/jobs.hpp>
#include <dagweft/cli/command.hpp>

// Commands under `mpirun` or `srun`.

namespace dagweft::cli {

/// Runs the whole program, for the command of that name. Ranks share `train` and `bench`, in which
/// only rank 0 prints. Any other command is left to rank 0.
int run_as_launched(std::string_view command, const std::function<int()>& program);

/// As `job_from`, and then calls `work` on all ranks together, with this rank's threads.
void run_on_ranks(const Arguments& arguments, const std::function<void(const JobOptions&)>& work);

}  // namespace dagweft::cli
