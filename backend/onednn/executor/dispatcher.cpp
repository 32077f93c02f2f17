#include <dagweft/backend/onednn/executor/dispatcher.hpp>

#include <utility>

namespace dagweft::onednn {

Dispatcher::Dispatcher(std::vector<Section> sections, const Plan& plan, int threads)
    : sections_(std::move(sections)), threads_(threads), progress_(plan.threads) {
  for (Progress& lane : progress_)
    lane.may_add = std::vector<std::atomic<int64_t>>(plan.tasks.size());
  Start next{.pieces = std::vector<int64_t>(plan.threads)};
  for (const Section& section : sections_) {
    Start& start = starts_.emplace_back(next);
    for (int lane = 0; lane < plan.threads; ++lane) {
      next.pieces[lane] += section.turns * std::ssize(section.lanes[lane]);
      start.lanes_per_turn += !section.lanes[lane].empty();
    }
    next.lanes += section.turns * start.lanes_per_turn;
  }
  starts_.push_back(next);
}

int64_t Dispatcher::first_piece(const Cursor& cursor, int lane) const {
  return runs_ * starts_.back().pieces[lane] + starts_[cursor.section].pieces[lane] +
         cursor.turn * std::ssize(pieces_of(cursor, lane));
}

bool Dispatcher::advance(Cursor& cursor) const {
  const int64_t ended = ended_lanes_.load(std::memory_order_acquire) - runs_ * starts_.back().lanes;
  while (cursor.section < sections_.size()) {
    const Start& start = starts_[cursor.section];
    if (ended < start.lanes + (cursor.turn + 1) * start.lanes_per_turn) return true;
    if (++cursor.turn == sections_[cursor.section].turns) {
      ++cursor.section;
      cursor.turn = 0;
      cursor.lane = cursor.thread;
    }
    cursor.covered = std::exchange(cursor.covers, false);
  }
  return false;
}

const Piece* Dispatcher::take_from(Cursor& cursor, int lane) {
  const Lane& pieces = pieces_of(cursor, lane);
  if (pieces.empty()) return nullptr;
  Progress& progress = progress_[lane];
  const int64_t first = first_piece(cursor, lane);
  int64_t next = progress.taken.load(std::memory_order_relaxed);
  const int64_t index = next - first;
  if (index >= std::ssize(pieces)) return nullptr;
  const Piece& piece = pieces[index];
  if (piece.needs_caller && cursor.thread != 0) return nullptr;
  if (progress.ended.load(std::memory_order_acquire) < first + piece.after) return nullptr;
  if (!progress.taken.compare_exchange_strong(next, next + 1)) return nullptr;
  cursor.lane = lane;
  cursor.piece = next;
  cursor.follows = index > piece.after;
  cursor.covers |= index == 0 && lane % threads_ != cursor.thread;
  return &piece;
}

const Piece* Dispatcher::take(Cursor& cursor, bool from_any) {
  // A turn starts with the lane that ended the last, whose weights are still in this core's cache.
  // A task of several turns has no buffer in a lane's memory, so that may come before its own.
  if (const Piece* piece = cursor.turn > 0 ? take_from(cursor, cursor.lane) : nullptr) return piece;
  const int own = cursor.thread;
  const int64_t own_end = first_piece(cursor, own) + std::ssize(pieces_of(cursor, own));
  if (progress_[own].ended.load(std::memory_order_acquire) < own_end) return take_from(cursor, own);
  if (const Piece* piece = take_from(cursor, cursor.lane)) return piece;
  const int lanes = static_cast<int>(progress_.size());
  for (int lane = own + threads_; lane < lanes; lane += threads_) {
    if (const Piece* piece = take_from(cursor, lane)) return piece;
  }
  if (!from_any) return nullptr;
  // Going backwards meets last the lanes that their usual threads take first.
  for (int back = 1; back < lanes; ++back) {
    if (const Piece* piece = take_from(cursor, (own + lanes - back) % lanes)) return piece;
  }
  return nullptr;
}

bool Dispatcher::may_run(const Cursor& cursor, const KernelCall& call) const {
  return !call.is_ordered || !cursor.follows ||
         progress_[cursor.lane].may_add[call.task].load(std::memory_order_acquire) == cursor.piece;
}

void Dispatcher::end_call(const Cursor& cursor, const KernelCall& call) {
  if (!call.is_ordered) return;
  progress_[cursor.lane].may_add[call.task].store(cursor.piece + 1, std::memory_order_release);
}

void Dispatcher::end_piece(const Cursor& cursor) {
  const int64_t ended = progress_[cursor.lane].ended.fetch_add(1, std::memory_order_acq_rel) + 1;
  if (ended == first_piece(cursor, cursor.lane) + std::ssize(pieces_of(cursor, cursor.lane)))
    ended_lanes_.fetch_add(1, std::memory_order_acq_rel);
}

}  // namespace dagweft::onednn
