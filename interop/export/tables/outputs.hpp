#pragma once

#include <dagweft/interop/export/translation.hpp>
#include <dagweft/runtime/loaded_model.hpp>
#include <dagweft/runtime/predict/prediction.hpp>

// What the file gives. `loaded` and `predicting` must last as long as the surroundings do.

namespace dagweft::interop::exporter {

/// Moves each output that stands for an end of an interval to that end.
void present_bounds(Surroundings& surroundings, const LoadedModel& loaded,
                    const PredictingGraph& predicting);
/// After that, replaces the outputs by a vector for each column that `predict` writes. The graph
/// must have the chosen classes.
void present_as_columns(Surroundings& surroundings, const LoadedModel& loaded,
                        const PredictingGraph& predicting);

}  // namespace dagweft::interop::exporter
