#pragma once

#include <dagweft/api/jobs/training.hpp>

namespace dagweft {

/// `train_model` for a model with `train.folds` or `train.refit`. Each part is trained as a run of
/// its own, and the whole is then put together from them.
TrainingOutcome train_in_parts(Trainee& trainee, const TrainingOptions& options,
                               const Session& session);

}  // namespace dagweft
