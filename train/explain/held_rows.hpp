#pragma once

#include <dagweft/data/dataset.hpp>
#include <dagweft/train/explain/features.hpp>

namespace dagweft {

/// A row in which some features have the values of another.
struct Splice {
  int64_t row = 0;
  int64_t donor = 0;
  std::span<const int64_t> features;
};

using Splicer = std::function<Splice(int64_t sample)>;

/// Some samples' inputs in memory, to be put together in new ways.
class HeldRows {
 public:
  /// The features must outlive it.
  HeldRows(const Features& features, const Dataset& data, std::span<const int64_t> samples);

  int64_t size() const { return size_; }
  /// The elements of one sample, as the bits of floats or of int32s.
  std::span<const int32_t> bits(size_t input, int64_t row) const;
  double value(size_t input, int64_t row, int64_t element) const;

  /// Adds a typical row as the last one, with the same values at all steps.
  void append(const Json& typical);

  /// A dataset of that many samples, which is valid while these rows are.
  Dataset spliced(int64_t samples, const Splicer& splicer) const;
  Dataset as_they_are() const;

 private:
  const Features& features_;
  int64_t size_;
  std::vector<std::vector<int32_t>> bits_;
};

/// At most that many of the samples that can be predicted, in a random order; fewer if they would
/// take much memory. Throws an Error if there are none.
std::vector<int64_t> draw_samples(const Dataset& data, const Features& features, int64_t most,
                                  uint64_t key);

}  // namespace dagweft
