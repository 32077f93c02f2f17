#include <dagweft/api/jobs/explaining.hpp>

#include <fmt/format.h>

#include <dagweft/train/explain/typical_row.hpp>

namespace dagweft {

Dataset open_training_rows(const LoadedModel& loaded, int threads) {
  const DataRequest request{.network = loaded.network(),
                            .threads = threads,
                            .inherited = &loaded.fitted(),
                            .resumes = true};
  return open_splits(request, loaded.document().directory).train;
}

Json baseline_of(const LoadedModel& loaded, const RunFacts& facts, const Features& features,
                 const Dataset& explained, const JobOptions& job) {
  if (is_row_of(features, facts.typical_row)) return facts.typical_row;
  try {
    const Dataset training = open_training_rows(loaded, job.threads);
    if (training.sizes() == features.sizes) return typical_row(features, training);
  } catch (const Error&) {
    if (explained.size() < 2) {
      throw Error(Code::data, "the model has no typical row to compare one row with", {},
                  "explain many rows at once, so that their own typical row can be the baseline");
    }
  }
  job.listener.note("the training data is not at hand, so the baseline is typical of these rows");
  return typical_row(features, explained);
}

Dataset open_explained_rows(const LoadedModel& loaded, const DataSource& source,
                            const JobOptions& job) {
  // Only the notes of the attempt that succeeds are told.
  const auto open = [&](bool targets) {
    std::vector<std::string> notes;
    Dataset rows = open_dataset({.network = loaded.network(),
                                 .targets = targets,
                                 .note = [&](const std::string& note) { notes.push_back(note); },
                                 .threads = job.threads},
                                source, loaded.fitted());
    for (const std::string& note : notes) job.listener.note(note);
    return rows;
  };
  try {
    return open(true);
  } catch (const Error& error) {
    const Diagnostic& fault = error.diagnostics()[0];
    if (fault.code == Code::data_value) throw;
    Dataset rows = open(false);
    job.listener.note(fmt::format("no error can be measured, since {}", fault.message));
    return rows;
  }
}

void attribute_source(LoadedModel& loaded, const RunFacts& facts, const DataSource& source,
                      const std::vector<std::string>& id_columns, const JobOptions& job,
                      const ConsumeAttribution& consume) {
  std::optional<Subject> subject;
  std::optional<Attributor> attributor;
  int64_t samples = 0;
  int64_t by_differences = 0;
  const DataRequest request{.network = loaded.network(),
                            .targets = false,
                            .id_columns = id_columns,
                            .note = job.listener.on_note,
                            .threads = job.threads};
  stream_dataset(request, source, loaded.fitted(), [&](const Dataset& part) {
    if (!subject || part.sizes() != subject->features().sizes) {
      attributor.reset();
      subject.emplace(loaded, part);
      attributor.emplace(*subject, baseline_of(loaded, facts, subject->features(), part, job));
    }
    attributor->attribute(part, [&](const Attribution& attribution) {
      by_differences += attribution.is_by_differences;
      consume(attribution, *subject, part, samples);
    });
    samples += part.size();
  });
  if (by_differences == 0) return;
  job.listener.note(
      fmt::format("gradients could not account for {} of the predictions, so those were explained "
                  "by changing one column at a time",
                  by_differences));
}

}  // namespace dagweft
