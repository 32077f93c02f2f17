#include <dagweft/backend/onednn/executor/runners.hpp>

#include <random>
#include <ranges>
#include <span>

#include <dagweft/backend/onednn/executor/threads.hpp>
#include <dagweft/support/thread_pool.hpp>

namespace dagweft::onednn {
namespace {

using Cursor = Dispatcher::Cursor;

/// A thread looks at the lanes of others only that often, which is every few microseconds. So on
/// idle cores each lane starts on its usual thread, whose cache has its data.
constexpr int64_t polls_per_search = 64;

/// Null when all pieces have ended, or the thread must step aside.
const Piece* await_piece(Dispatcher& dispatcher, Cursor& cursor, Teammate& self) {
  const Piece* piece = nullptr;
  int64_t polls = 0;
  self.idle_until([&] {
    if (!dispatcher.advance(cursor)) return true;
    const bool is_covering = polls == 0 && (cursor.covers || cursor.covered);
    piece = dispatcher.take(cursor, ++polls % polls_per_search == 0 || is_covering);
    return piece != nullptr;
  });
  return piece;
}

void take_pieces(Dispatcher& dispatcher, Teammate& self, const RunCall& run) {
  const SerialOneDnn serial;
  const KernelFloatMode float_mode;
  Cursor cursor{.thread = self.index()};
  while (const Piece* piece = await_piece(dispatcher, cursor, self)) {
    for (const KernelCall& call : piece->calls) {
      self.wait_until([&] { return dispatcher.may_run(cursor, call); });
      run(call, cursor.thread, cursor.turn);
      dispatcher.end_call(cursor, call);
    }
    dispatcher.end_piece(cursor);
  }
}

/// One thread needs none of the dispatcher's atomic counts, which a step of microseconds would
/// feel.
void run_in_order(const std::vector<Section>& sections, const RunCall& run) {
  const SerialOneDnn serial;
  const KernelFloatMode float_mode;
  for (const Section& section : sections) {
    for (int64_t turn = 0; turn < section.turns; ++turn) {
      for (const Piece& piece : section.lanes | std::views::join) {
        for (const KernelCall& call : piece.calls) run(call, 0, turn);
      }
    }
  }
}

struct PlayedThread {
  Cursor cursor;
  std::span<const KernelCall> calls;  ///< Those that are left of its piece.

  /// Takes a piece or makes a call, if it can. Returns false once all pieces have ended.
  bool step(Dispatcher& dispatcher, const RunCall& run) {
    if (calls.empty()) {
      if (!dispatcher.advance(cursor)) return false;
      if (const Piece* piece = dispatcher.take(cursor, true)) calls = piece->calls;
    } else if (dispatcher.may_run(cursor, calls[0])) {
      run(calls[0], cursor.thread, cursor.turn);
      dispatcher.end_call(cursor, calls[0]);
      calls = calls.subspan(1);
      if (calls.empty()) dispatcher.end_piece(cursor);
    }
    return true;
  }
};

}  // namespace

void run_on_threads(Dispatcher& dispatcher, const RunCall& run) {
  if (dispatcher.threads() == 1) return run_in_order(dispatcher.sections(), run);
  ThreadPool::shared().run(dispatcher.threads(),
                           [&](Teammate& self) { take_pieces(dispatcher, self, run); });
  dispatcher.restart();
}

void run_interleaved(Dispatcher& dispatcher, uint64_t seed, const RunCall& run) {
  const SerialOneDnn serial;
  const KernelFloatMode float_mode;
  std::vector<PlayedThread> threads(dispatcher.threads());
  for (int index = 0; index < dispatcher.threads(); ++index)
    threads[index].cursor = {.thread = index};
  std::mt19937_64 random(seed);
  for (bool goes_on = true; goes_on;) {
    PlayedThread& thread = threads[random() % threads.size()];
    // Mostly a step or two, and now and then enough to run whole lanes.
    for (int64_t steps = 1 + (random() % 64 >> random() % 7); goes_on && steps > 0; --steps)
      goes_on = thread.step(dispatcher, run);
  }
  dispatcher.restart();
}

}  // namespace dagweft::onednn
