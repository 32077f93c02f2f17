#pragma once

#include <dagweft/train/explain/subject.hpp>

namespace dagweft {

/// A model, and rows to explain it on.
struct SubjectOnData {
  Subject& subject;
  const Dataset& data;
};

int64_t rows_in(std::span<const SubjectOnData> parts);

struct Effort {
  int64_t predictions;  ///< About how many rows may go through the model.
  int64_t repeats = 5;
  uint64_t seed = 0;
};

/// How much worse each target is predicted once a feature is shuffled among the rows. The parts'
/// errors are pooled. Their models must have the same features, and their rows must have labels.
/// docs/explaining.md describes the result.
Object permutation_importance(std::span<const SubjectOnData> parts, const Effort& effort);

/// The indices of the values, from the largest down.
Sizes ranking_of(const std::vector<double>& values);

}  // namespace dagweft
