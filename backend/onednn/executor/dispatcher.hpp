#pragma once

#include <atomic>
#include <vector>

#include <dagweft/backend/onednn/executor/calls.hpp>
#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {

/// Hands the pieces of some sections to threads as they become free. Nothing in it waits, and no
/// result depends on who gets what, because it keeps four rules:
///
/// - A turn of a section starts when all pieces of the last have ended, whoever has come or not.
/// - A lane's pieces start in order, and only those of one group run at once.
/// - Calls that add to one partial result run in the order of their pieces.
/// - Thread `t` keeps slices and scratch in the memory of lane `t`. So it takes from other lanes
///   only when that one has ended, and nothing in that memory is alive.
class Dispatcher {
 public:
  /// Where one thread is.
  struct Cursor {
    int thread = 0;
    size_t section = 0;
    int64_t turn = 0;
    int lane = thread;     ///< The one that it took from last.
    int64_t piece = 0;     ///< That it took, in the count of that lane's pieces.
    bool follows = false;  ///< That piece is not the first of its group.
    /// It has run a lane from its start for a thread that had not come, in this turn or the last.
    bool covers = false;
    bool covered = false;
  };

  /// There must be no more threads than lanes.
  Dispatcher(std::vector<Section> sections, const Plan& plan, int threads);

  const std::vector<Section>& sections() const { return sections_; }
  int threads() const { return threads_; }

  /// Makes all pieces available again, once they have ended and all threads have left.
  void restart() { ++runs_; }

  /// Moves past the turns that have ended. Returns false after the last.
  bool advance(Cursor& cursor) const;
  /// A piece of the cursor's turn that can start, or null. It comes from a lane that is usually
  /// this thread's, so that its data are in this core's cache, or else if `from_any` from another.
  const Piece* take(Cursor& cursor, bool from_any);
  /// Whether that call of the taken piece can run yet. Only an ordered one may have to wait.
  bool may_run(const Cursor& cursor, const KernelCall& call) const;
  void end_call(const Cursor& cursor, const KernelCall& call);
  void end_piece(const Cursor& cursor);

 private:
  /// Counts go on through all turns and runs, so a thread that has fallen behind finds all taken.
  struct alignas(cache_line_bytes) Progress {
    std::atomic<int64_t> taken = 0;
    std::atomic<int64_t> ended = 0;
    std::vector<std::atomic<int64_t>> may_add;  ///< By task, the piece whose ordered call is next.
  };

  /// The counts at the start of a section.
  struct Start {
    std::vector<int64_t> pieces;  ///< By lane.
    int64_t lanes = 0;
    int64_t lanes_per_turn = 0;  ///< Those that have any pieces.
  };

  const Lane& pieces_of(const Cursor& cursor, int lane) const {
    return sections_[cursor.section].lanes[lane];
  }
  int64_t first_piece(const Cursor& cursor, int lane) const;
  const Piece* take_from(Cursor& cursor, int lane);

  std::vector<Section> sections_;
  std::vector<Start> starts_;  ///< Of each section in the first run, and then of the second run.
  int threads_;
  int64_t runs_ = 0;
  std::vector<Progress> progress_;  ///< By lane.
  alignas(cache_line_bytes) std::atomic<int64_t> ended_lanes_ = 0;
};

}  // namespace dagweft::onednn
