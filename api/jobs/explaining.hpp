#pragma once

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/data/sources/open.hpp>
#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/train/explain/attributions.hpp>

// The steps that the job `explain` and `Model::explain` share.

namespace dagweft {

/// The model's training split, read as it was in training.
Dataset open_training_rows(const LoadedModel& loaded, int threads);

/// The typical row that training stored. A model that has none takes that of its training data,
/// or else that of the rows that are explained.
Json baseline_of(const LoadedModel& loaded, const RunFacts& facts, const Features& features,
                 const Dataset& explained, const JobOptions& job);

/// With the targets if the source has them.
Dataset open_explained_rows(const LoadedModel& loaded, const DataSource& source,
                            const JobOptions& job);

/// Gets each attribution, with the count of the samples in the parts before its `data`.
using ConsumeAttribution = std::function<void(
    const Attribution& attribution, const Subject& subject, const Dataset& data, int64_t before)>;

/// Streams, so a source of any length takes little memory.
void attribute_source(LoadedModel& loaded, const RunFacts& facts, const DataSource& source,
                      const std::vector<std::string>& id_columns, const JobOptions& job,
                      const ConsumeAttribution& consume);

}  // namespace dagweft
