#pragma once

#include <functional>
#include <string_view>

// Commands under `mpirun` or `srun`.

namespace dagweft::cli {

/// Runs the whole program, for the command of that name. Ranks share `train`, `sweep` and `bench`,
/// in which only rank 0 prints. Any other command is left to rank 0.
int run_as_launched(std::string_view command, const std::function<int()>& program);

/// Calls a job that the ranks share. If this rank fails and cannot tell the others, its errors are
/// no longer muted.
void run_shared(const std::function<void()>& job);

}  // namespace dagweft::cli
