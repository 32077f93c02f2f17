#pragma once

#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

struct TextSampling {
  std::string prompt;
  int64_t length = 0;      ///< The most tokens to add. 0 means 100, or 400 where they are bytes.
  double temperature = 1;  ///< The logits are divided by it, so less is more cautious.
  uint64_t seed = 0;
};

/// The text with which a model goes on from the prompt, up to any special token. Without a
/// tokenizer, its tokens are bytes. Throws an Error unless its first output is logits of the next
/// token, for each token of its input or for the last.
std::string sample_text(LoadedModel& loaded, const TextSampling& sampling);

}  // namespace dagweft
