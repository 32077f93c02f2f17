#pragma once

#include <cstdint>
#include <limits>
#include <thread>

namespace dagweft {

/// Whether the condition came to hold within that many turns. It spins briefly and then yields, so
/// that it is quick on idle cores and fair on shared ones.
template <class Condition>
bool poll_until(Condition holds, int64_t turns = std::numeric_limits<int64_t>::max()) {
  constexpr int spins_before_yielding = 200;
  for (int64_t turn = 0; turn < turns; ++turn) {
    if (holds()) return true;
    if (turn >= spins_before_yielding) {
      std::this_thread::yield();
      continue;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return false;
}

}  // namespace dagweft
