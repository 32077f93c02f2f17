#pragma once

#include <dagweft/data/series.hpp>

// Samples that are made of several rows of a source, each a step in time.

namespace dagweft {

/// Writes the rows at `count` places from `first` on. Without an order, a place is a row.
void read_steps(const Samples& steps, const SeriesOrder* order, int64_t first, int64_t count,
                void* destination, AugmentationKey key);

/// Ragged samples, each of which is `lengths[i]` places from `starts[i]` on.
SharedSamples sequences_of(const SharedSamples& steps, std::vector<int64_t> starts,
                           std::vector<int64_t> lengths,
                           std::shared_ptr<const SeriesOrder> order = nullptr);

/// The same for samples that all have `length` places.
SharedSamples stretches_of(const SharedSamples& steps, std::vector<int64_t> starts, int64_t length,
                           std::shared_ptr<const SeriesOrder> order);

}  // namespace dagweft
