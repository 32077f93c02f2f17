#pragma once

#include <dagweft/runtime/batching/length_masks.hpp>
#include <dagweft/runtime/heads.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// A model, and rows to show it. Cross-validation has one for each fold. Those models may scale
/// their data differently, but must have the same heads and number their classes alike.
struct ModelOnData {
  LoadedModel& model;
  const Dataset& data;
};

int64_t rows_of(std::span<const ModelOnData> parts);

/// Looks at some values of one head, batch by batch.
struct Observer {
  size_t head;  ///< Its place in `find_heads`.
  std::function<Exprs(Network& network, const Head& head, LengthMasks& masks)> taps;
  /// The taps are the program's outputs from `first_output` on.
  std::function<void(const Program& program, size_t first_output)> add;
};

/// One pass in inference mode, which computes only what the observers tap. It reads that share of
/// the rows, spread evenly, as a file may be sorted. Returns how many those were.
int64_t observe(const ModelOnData& part, double share, std::span<const Observer> observers);

}  // namespace dagweft
