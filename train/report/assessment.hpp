#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/runtime/loaded_model.hpp>
#include <dagweft/train/fit.hpp>

namespace dagweft {

/// How the model's weights do on the validation split, else on the training split: a confusion
/// matrix for each head with classes, and predicted against actual values for each regression.
/// It reads at most a tenth as many rows as `steps` trained on, so it stays cheap beside them.
/// docs/runs.md describes the result, which is null if there is nothing to show.
Json assess(LoadedModel& loaded, const Splits& splits, int64_t steps);
/// At the end of training. After an interruption the user is waiting, so it then reads no more rows
/// than training takes in a second.
Json assess(LoadedModel& loaded, const Splits& splits, const FitResult& result);

}  // namespace dagweft
