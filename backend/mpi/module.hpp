#pragma once

#include <memory>

#include <dagweft/backend/communicator.hpp>

// All that passes between dagweft and the module that links MPI.

namespace dagweft {

/// MPI, from its start to its orderly end. If the program started MPI, the program also ends it.
class Mpi {
 public:
  virtual ~Mpi() = default;

  /// Of all ranks, with an order of collectives of its own. Every rank must call it.
  virtual std::unique_ptr<Communicator> open_channel() = 0;
  /// Whether destroying this will end MPI.
  virtual bool is_ours_to_end() const = 0;
  /// Ends every rank at once.
  virtual void abort() = 0;
};

}  // namespace dagweft

/// The module's one export. Its number changes whenever `Mpi` or `Communicator` does.
extern "C" dagweft::Mpi* dagweft_start_mpi_1();
