#pragma once

#include <vector>

#include <dagweft/backend/onednn/plan.hpp>

namespace dagweft::onednn {

/// Tasks that run back to back on one slice of rows, while it is in cache, before the next slice.
struct Group {
  std::vector<size_t> tasks;
  Split split;
  int64_t slice_rows = 1;  ///< At most.
  int thread = 0;          ///< The first that runs it, if it has fewer rows than there are threads.
  /// Empty if the shares are even. Otherwise, where each thread's starts, and then the extent.
  std::vector<int64_t> bounds;
  /// A thread takes that many parts of its share through all of the stage's groups, one after
  /// another.
  int64_t rounds = 1;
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

/// Cuts the work on the batch into up to that many rounds, so that what a thread keeps from forward
/// for backward exists for one round's samples only. It leaves a stage's matmuls enough rows.
void cut_into_rounds(const Plan& plan, int64_t rounds, Schedule& schedule);

struct Rows {
  int64_t first;
  int64_t count;
};

/// A thread's rows. They are the same in all tasks of a stage that depend on each other, so those
/// need no barrier between them.
Rows share_of(const Group& group, int thread, int threads);
/// Those of a thread's rows that it takes in one round; none if the group has no such round.
Rows round_of(const Group& group, Rows share, int64_t round);
/// The slices of a round, which are as equal as can be.
std::vector<Rows> slices_of(const Group& group, Rows rows);

}  // namespace dagweft::onednn
