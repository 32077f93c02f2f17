#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/train/explain/features.hpp>
#include <dagweft/train/fit.hpp>
#include <dagweft/train/metrics/observation.hpp>

// What matters to a model, as docs/explaining.md describes it. Several parts are the folds of one
// run, each with the rows that it was not trained on.

namespace dagweft {

/// Gives the typical row. It is called only if attributions are needed.
using FindBaseline = std::function<Json(const Features& features)>;

/// Each feature's importance: by permutation if the rows have labels, and else by attribution.
/// With `plots`, it also has the `sample` of attributions that the report shows.
Object explain_features(std::span<const ModelOnData> parts, const FindBaseline& baseline,
                        uint64_t seed, bool plots);

/// As much of that as costs little beside the training, on the validation split. Null if nothing
/// does, or if the model cannot be explained.
Json explain_briefly(LoadedModel& loaded, const Splits& splits, const FitResult& result);

}  // namespace dagweft
