#pragma once

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/samples.hpp>

// The folds of a cross-validation share their lists of categories, so that their models can be
// joined. To each model, those that it was not trained on must still be unknown.

namespace dagweft {

/// The categories of one column that are fitted, but in none of the training rows.
struct UnseenCategories {
  size_t column = 0;    ///< Among the input's.
  int64_t element = 0;  ///< The first of the input's numbers that the column makes.
  std::vector<bool> is_unseen;
  /// For a one-hot column, what an unknown category becomes. Empty for an embedded one.
  std::vector<float> unknown;
};

/// For the columns of a feature that have any, and a way to say that a category is unknown.
std::vector<UnseenCategories> find_unseen_categories(const InputSpec& input,
                                                     const FittedInput& fitted,
                                                     const Samples& samples, Rows training);

/// The samples, with those categories read as unknown.
SharedSamples with_unseen_as_unknown(const InputSpec& input, const FittedInput& fitted,
                                     SharedSamples samples, std::vector<UnseenCategories> unseen);

}  // namespace dagweft
