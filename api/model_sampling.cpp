#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>

namespace dagweft {

Arrays Model::sample(int64_t count, uint64_t seed) {
  const std::scoped_lock lock(state().mutex);
  LoadedModel& loaded = state().runtime.loaded();
  return Predictor(loaded, {.seed = seed, .only_drawn = true})
      .predict(blank_samples(loaded, count));
}

}  // namespace dagweft
