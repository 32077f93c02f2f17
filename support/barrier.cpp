#include <dagweft/support/barrier.hpp>

#include <dagweft/support/poll.hpp>

namespace dagweft {

bool Barrier::wait() {
  const uint32_t generation = generation_.load(std::memory_order_relaxed);
  if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == threads_) {
    arrived_.store(0, std::memory_order_relaxed);
    generation_.store(generation + 1, std::memory_order_release);
    return true;
  }
  const auto all_came = [&] { return generation_.load(std::memory_order_acquire) != generation; };
  poll_until([&] { return all_came() || cancelled_.load(std::memory_order_relaxed); });
  return all_came();
}

void Barrier::reset() {
  arrived_ = 0;
  cancelled_ = false;
}

}  // namespace dagweft
