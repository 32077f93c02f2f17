#pragma once

#include <dagweft/api/jobs/training.hpp>
#include <dagweft/data/split.hpp>

// The models that the parts of a run train, and what the whole run takes from them.

namespace dagweft {

/// Throws an Error unless the validation rows are such that folds or a refit can be made.
void require_own_validation(const Network& network, bool has_other_validation);

/// The model of a part that holds rows out: that fold, or with no folds the validation split.
Document held_out_model(Document document, Fold fold);
/// The model that trains on the validation rows too.
Document refit_model(Document document, int64_t epochs);

/// The parts as one training: the mean of each figure, for as many epochs as all of them had.
FitResult mean_result(const std::vector<TrainingOutcome>& parts);
/// The mean of the records of the epochs that they kept.
Object mean_kept_record(const std::vector<TrainingOutcome>& parts);

/// Under `data.split.unseen`, one of the K folds does not know an id that it held out whole, so
/// their mean would lose a Kth of the id's effect. This makes it that much stronger in the others.
void make_up_for_withheld_ids(const std::vector<TrainingOutcome>& parts,
                              const std::vector<Splits>& splits);

/// The weights of `mean_of_copies`. It refers to the parts.
ArraySource joined_weights(const Network& joined, const std::vector<TrainingOutcome>& parts);

}  // namespace dagweft
