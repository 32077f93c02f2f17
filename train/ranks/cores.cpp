#include <dagweft/train/ranks/cores.hpp>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <dagweft/backend/onednn/threads.hpp>
#include <dagweft/train/ranks/launch.hpp>

// A mask of cores is a text with a `1` for each that may be used.

namespace dagweft {
namespace {

std::string core_mask_of(pid_t process) {
  cpu_set_t cores;
  std::string mask(CPU_SETSIZE, '0');
  if (sched_getaffinity(process, sizeof(cores), &cores) != 0) return mask;
  for (int core = 0; core < CPU_SETSIZE; ++core) mask[core] = CPU_ISSET(core, &cores) ? '1' : '0';
  return mask;
}

void take_launchers_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(getppid(), sizeof(cores), &cores) != 0) return;
  sched_setaffinity(0, sizeof(cores), &cores);
}

std::vector<std::string> core_masks_on_host(Ranks& ranks) {
  const std::string host = host_name();
  const std::string own = core_mask_of(0) + host;
  std::vector<std::string> masks;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const std::string other = ranks.from(rank, own);
    if (other.substr(CPU_SETSIZE) == host) masks.push_back(other.substr(0, CPU_SETSIZE));
  }
  return masks;
}

int64_t users_of_core(size_t core, const std::vector<std::string>& masks) {
  return std::ranges::count_if(masks, [&](const std::string& mask) { return mask[core] == '1'; });
}

bool leaves_cores_idle(const std::vector<std::string>& masks) {
  const std::string offered = core_mask_of(getppid());
  for (size_t core = 0; core < offered.size(); ++core) {
    if (offered[core] == '1' && users_of_core(core, masks) == 0) return true;
  }
  return false;
}

}  // namespace

int fair_share_of_cores(const std::string& own, const std::vector<std::string>& masks) {
  double cores = 1e-6;  // Thirds must add up to a whole.
  for (size_t core = 0; core < own.size(); ++core) {
    if (own[core] == '1') cores += 1 / static_cast<double>(users_of_core(core, masks));
  }
  return std::max(static_cast<int>(cores), 1);
}

int claim_cores(Ranks& ranks, int requested) {
  const bool may_widen = read_launch().is_open_mpi;
  if (ranks.size() == 1 && !may_widen) return requested;
  if (requested == 0 && std::getenv("OMP_NUM_THREADS")) requested = onednn::usable_threads(0);

  const std::vector<std::string> bound = core_masks_on_host(ranks);
  const bool is_cramped = requested > 0 ? requested > std::ranges::count(core_mask_of(0), '1')
                                        : leaves_cores_idle(bound);
  if (may_widen && is_cramped) take_launchers_cores();
  const std::vector<std::string> masks = core_masks_on_host(ranks);
  if (requested > 0) return requested;
  const int paid_for = std::max(onednn::quota_cores() / static_cast<int>(masks.size()), 1);
  return std::min(fair_share_of_cores(core_mask_of(0), masks), paid_for);
}

}  // namespace dagweft
