#pragma once

#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {

/// A model of `x` [batch, time, 2], its `mask` and its `length`, with those nodes. The targets are
/// `label` [batch], `tags` [batch, time] and `y` [batch, time, 2]. Its output is the node `out`.
std::string sequence_model(std::string_view nodes);

/// Attention under the mask, and a class for each step.
std::string tagger();
/// Attention under the mask, and two numbers for each step.
std::string step_regressor();

/// Data for such a model, end to end. A sample depends on its length and its key alone.
Arrays sequences(const std::vector<int64_t>& lengths, uint64_t first_key = 0);
std::vector<int64_t> random_lengths(int64_t count, int64_t longest);

}  // namespace dagweft::fixtures
