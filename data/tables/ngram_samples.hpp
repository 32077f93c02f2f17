#pragma once

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/samples.hpp>

namespace dagweft {

/// How many rows the input's n-grams are hashed to. Throws an Error if it cannot take n-grams.
int64_t ngram_buckets(const InputSpec& input);

/// For an input with `ngrams`: each text's n-grams as rows of the embedding that reads them, from
/// 1, and then zeros. Those that the input has no room for are left out.
SharedSamples ngram_samples(const InputSpec& input, const std::vector<std::string_view>& texts,
                            int threads);

}  // namespace dagweft
