#pragma once

#include <dagweft/draw/diagram.hpp>
#include <dagweft/ir/model/network.hpp>

// Where a model's errors are, and how a picture shows them.

namespace dagweft {

struct Fault {
  const Diagnostic* diagnostic;
  std::optional<size_t> part;
  bool blames_inputs = false;  ///< Whether it is about the types of the part's inputs.
};

/// Refers to the network.
std::vector<Fault> find_faults(const Network& network);

void mark_cycles(Diagram& diagram);
/// Adds its message, beside the box at fault if there is one.
void mark_fault(Diagram& diagram, const Fault& fault, std::optional<size_t> box);

}  // namespace dagweft
