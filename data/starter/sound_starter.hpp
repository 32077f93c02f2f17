#pragma once

#include <dagweft/data/sound/sound_file.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

/// How a first model listens to some sounds.
struct SoundPlan {
  int64_t rate = 0;
  int64_t frame = 0;  ///< This and the next two are in samples.
  int64_t hop = 0;
  int64_t max_length = 0;  ///< 0 if no sound needs cutting.
  int64_t batch_size = 0;
  std::string summary;
};

SoundPlan plan_sounds(const std::vector<SoundInfo>& sounds);

/// The block `stage` of the nodes below.
Object sound_stage();

/// From the inputs `sound` and `mask` to the node `trunk`, with the vars `hop` and `width`. Padding
/// is zeroed before each convolution and before the maximum over time, so it changes no prediction.
Json::List sound_trunk(const SoundPlan& plan);

}  // namespace dagweft
