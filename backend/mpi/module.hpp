#pragma once

#include <memory>

#include <dagweft/backend/communicator.hpp>

// The interface between dagweft and the loadable module that links MPI.

namespace dagweft {

/// An initialized MPI, which the destructor finalizes. If the host program initialized MPI, that
/// program also finalizes it.
class Mpi {
 public:
  virtual ~Mpi() = default;

  /// A new communicator over all ranks, whose collectives are ordered independently of the others'.
  /// Every rank must call it.
  virtual std::unique_ptr<Communicator> open_channel() = 0;
  /// Whether destroying this will end MPI.
  virtual bool is_ours_to_end() const = 0;
  /// Ends every rank at once.
  virtual void abort() = 0;
};

}  // namespace dagweft

/// The module's one export. Its number changes whenever `Mpi` or `Communicator` does.
extern "C" dagweft::Mpi* dagweft_start_mpi_1();
