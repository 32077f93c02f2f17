#pragma once

#include <dagweft/runtime/loaded_model.hpp>

// What becomes of the adapters of `train.lora` outside training.

namespace dagweft {

bool has_adapters(const LoadedModel& loaded);

/// Writes what learns, with those values, as the two files that PEFT's `PeftModel.from_pretrained`
/// reads.
void write_adapter(const std::filesystem::path& config, const std::filesystem::path& weights,
                   const LoadedModel& loaded, const ArraySource& values);

/// The same model with each adapter added to its layer's weight. It refers to `loaded`.
LoadedModel with_merged_adapters(const LoadedModel& loaded);

}  // namespace dagweft
