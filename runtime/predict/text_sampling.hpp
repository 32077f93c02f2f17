#pragma once

#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

struct TextSampling {
  std::string prompt;
  int64_t length = 0;
  double temperature = 1;  ///< The logits are divided by it, so less is more cautious.
  uint64_t seed = 0;
};

/// The bytes with which a model of the next byte goes on from the prompt. Throws an Error unless
/// its first output is logits for each byte of its one input, or for the byte after them.
std::string sample_text(LoadedModel& loaded, const TextSampling& sampling);

}  // namespace dagweft
