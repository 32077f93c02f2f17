#pragma once

#include <vector>

#include <dagweft/backend/onednn/plan.hpp>

namespace dagweft::onednn {

/// Tasks that run back to back on one slice of rows, while it is in cache, before the next slice.
struct Group {
  std::vector<size_t> tasks;
  Split split;
  int64_t slice_rows = 1;  ///< At most.
  int thread = 0;          ///< The one that runs it, if it is not split.
};

/// What runs between two barriers. Each thread runs its share of every group.
struct Stage {
  std::vector<Group> groups;
};

struct Schedule {
  std::vector<Stage> stages;
  size_t setup_stages = 0;  ///< The first stages hold the setup tasks, and nothing else.
};

Schedule schedule(const Plan& plan);

struct Rows {
  int64_t first;
  int64_t count;
};

/// A thread's rows. They depend only on the extent, so tasks of equal extent need no barrier
/// between them.
Rows share_of(const Group& group, int thread, int threads);
/// The slices of a share, which are as equal as can be.
std::vector<Rows> slices_of(const Group& group, Rows share);

}  // namespace dagweft::onednn
