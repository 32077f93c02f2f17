#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/runtime/calibration/calibration.hpp>
#include <dagweft/train/metrics/observation.hpp>

namespace dagweft {

/// What is known before training: the class weights that the model's losses have.
std::shared_ptr<const Calibration> initial_calibration(const LoadedModel& loaded);

/// Adds to that the baselines, from the targets of the training rows; and from the held-out rows,
/// which may be none, each regression's errors and any temperatures. Several parts are pooled.
std::shared_ptr<const Calibration> calibrate(std::span<const ModelOnData> training,
                                             std::span<const ModelOnData> held_out);
/// Each of the ranks must call it, and gets rank 0's.
std::shared_ptr<const Calibration> calibrate(std::span<const ModelOnData> training,
                                             std::span<const ModelOnData> held_out, Ranks& ranks);
/// Likewise on the model's ranks, with the validation split held out.
std::shared_ptr<const Calibration> calibrate(LoadedModel& loaded, const Splits& splits);

}  // namespace dagweft
