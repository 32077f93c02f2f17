#include <dagweft/api/jobs/launch.hpp>

#include <dagweft/train/ranks/launch.hpp>

namespace dagweft {

int launch_rank() { return read_launch().rank; }

int launch_size() { return read_launch().size; }

int join_ranks() { return launched_ranks().size(); }

bool leads_ranks() { return launched_ranks().leads(); }

std::optional<std::string> stranded_rank() {
  const Ranks& ranks = launched_ranks();
  return ranks.is_stranded() ? std::optional(ranks.own_name()) : std::nullopt;
}

}  // namespace dagweft
