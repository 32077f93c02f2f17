#pragma once

#include <atomic>
#include <cstdint>

namespace dagweft {

/// Where a fixed number of threads meet, again and again. It has a cache line to itself.
class alignas(64) Barrier {
 public:
  explicit Barrier(int threads) : threads_(threads) {}

  /// Returns true once all have come, and each then sees what the others wrote before. Returns
  /// false if the barrier is cancelled first.
  bool wait();

  /// Releases those who wait, now or later, for a thread that will not come.
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  /// Makes a cancelled barrier as new. No thread may be using it.
  void reset();

 private:
  int threads_;
  std::atomic<int> arrived_ = 0;
  std::atomic<uint32_t> generation_ = 0;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace dagweft
