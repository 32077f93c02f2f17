#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/train/fit.hpp>
#include <dagweft/train/metrics/observation.hpp>

namespace dagweft {

/// How the models do on an even sample of their rows: the figures of each head, and what its plots
/// show. docs/runs.md describes the result, which is null if there is nothing to show.
Json assess(std::span<const ModelOnData> parts, std::string_view split, int64_t most_rows);
/// On the validation split, else on the training split. It reads at most a tenth as many rows as
/// `steps` trained on, so it stays cheap beside them.
Json assess(LoadedModel& loaded, const Splits& splits, int64_t steps);
/// At the end of training. After an interruption the user is waiting, so it then reads no more rows
/// than training takes in a second.
Json assess(LoadedModel& loaded, const Splits& splits, const FitResult& result);

}  // namespace dagweft
