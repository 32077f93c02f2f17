#include <dagweft/train/ranks/cores.hpp>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <dagweft/train/ranks/launch.hpp>

namespace dagweft {
namespace {

/// The allowed cores of each rank on this one's host.
std::vector<CoreSet> cores_of_ranks_on_host(Ranks& ranks) {
  constexpr size_t digits = CoreSet().size();
  const std::string host = host_name();
  const std::string own = allowed_cores().to_string() + host;
  std::vector<CoreSet> all;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const std::string other = ranks.from(rank, own);
    if (other.substr(digits) == host) all.emplace_back(other, 0, digits);
  }
  return all;
}

bool leaves_cores_idle(CoreSet offered, const std::vector<CoreSet>& taken) {
  for (const CoreSet& cores : taken) offered &= ~cores;
  return offered.any();
}

}  // namespace

int fair_share_of_cores(const CoreSet& own, const std::vector<CoreSet>& all) {
  double share = 1e-6;  // Thirds must add up to a whole.
  for (size_t core = 0; core < own.size(); ++core) {
    const auto holds_it = [&](const CoreSet& cores) { return cores[core]; };
    if (own[core]) share += 1 / static_cast<double>(std::ranges::count_if(all, holds_it));
  }
  return std::max(static_cast<int>(share), 1);
}

int claim_cores(Ranks& ranks, int requested) {
  const bool may_widen = read_launch().launcher == Launcher::open_mpi;
  if (ranks.size() == 1 && !may_widen) return requested;
  if (requested == 0 && std::getenv("OMP_NUM_THREADS")) requested = default_threads();

  const CoreSet own = allowed_cores();
  const CoreSet offered = cores_of_process(getppid());
  const std::vector<CoreSet> bound = cores_of_ranks_on_host(ranks);
  const bool is_cramped = requested > 0 ? static_cast<size_t>(requested) > own.count()
                                        : leaves_cores_idle(offered, bound);
  // This also undoes OpenMP's binding, which puts all ranks that share cores on the first of them.
  run_on_cores(may_widen && is_cramped ? offered | own : own);
  const std::vector<CoreSet> all = cores_of_ranks_on_host(ranks);
  if (requested > 0) return requested;
  const int paid_for = std::max(quota_cores() / static_cast<int>(all.size()), 1);
  return std::min(fair_share_of_cores(without_siblings(allowed_cores()), all), paid_for);
}

}  // namespace dagweft
