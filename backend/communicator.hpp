#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace dagweft {

/// Collectives among the processes of one job. Every rank must start the same ones in the same
/// order, and keep their memory until they are done. One thread at a time may call it.
class Communicator {
 public:
  enum class Reduction { sum, max };
  using Ticket = int64_t;

  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // These three only start the work.
  virtual Ticket reduce(std::span<const float> own, float* total, Reduction reduction) = 0;
  virtual Ticket reduce(std::span<const double> own, double* total, Reduction reduction) = 0;
  virtual Ticket broadcast(std::span<std::byte> bytes, int root) = 0;

  // Collectives advance only within these two, which never wait.
  virtual void progress() = 0;
  virtual bool is_done(Ticket ticket) = 0;
};

/// Waits for a collective. It spins briefly, then yields, and finally sleeps, so that ranks can
/// share cores. Returns false on a timeout.
bool wait_for(Communicator& communicator, Communicator::Ticket ticket,
              double seconds = std::numeric_limits<double>::infinity());

}  // namespace dagweft
