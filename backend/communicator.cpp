#include <dagweft/backend/communicator.hpp>

#include <chrono>
#include <thread>

namespace dagweft {

bool wait_for(Communicator& communicator, Communicator::Ticket ticket, double seconds) {
  constexpr double spinning_seconds = 20e-6;
  constexpr double yielding_seconds = 20e-3;
  constexpr std::chrono::microseconds nap(100);
  const auto start = std::chrono::steady_clock::now();
  while (!communicator.is_done(ticket)) {
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (waited.count() > seconds) return false;
    if (waited.count() > yielding_seconds) {
      std::this_thread::sleep_for(nap);
    } else if (waited.count() > spinning_seconds) {
      std::this_thread::yield();
    }
  }
  return true;
}

}  // namespace dagweft
