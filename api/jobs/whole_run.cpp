#include <dagweft/api/jobs/whole_run.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/jobs/part_models.hpp>
#include <dagweft/draw/views.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/breakdown.hpp>
#include <dagweft/train/calibration/calibrate.hpp>
#include <dagweft/train/explain/explanation.hpp>
#include <dagweft/train/report/assessment.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/report/tensorboard.hpp>
#include <dagweft/train/run/held_out.hpp>
#include <dagweft/train/run/output_file.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {

void require_room_for_parts(const TrainingOptions& options, const StartingWeights& start,
                            const std::string& first_part) {
  const std::filesystem::path& folder = options.folder;
  require_room_for_run(folder, options.if_run_exists);
  if (!start.weights.empty() && has_run_facts(folder) && lies_within(start.weights, folder)) {
    throw Error(Code::run,
                fmt::format("every part starts from the weights of `{}`, so that run cannot be "
                            "replaced while they train",
                            folder.string()),
                {}, "train into a new folder");
  }
  if (options.if_run_exists != IfRunExists::resume) return;
  const std::optional<RunParts> begun = read_parts(folder);
  const bool is_plain =
      exists(folder / run_files::checkpoint) || exists(folder / run_files::weights);
  if (begun ? !begun->held_out.find(first_part) : is_plain) throw parts_have_changed(folder);
}

WholeRun::WholeRun(const std::filesystem::path& folder, IfRunExists policy, Document document,
                   const std::vector<Splits>& splits, const Session& session)
    : policy_(policy),
      document_(std::move(document)),
      network_(build_network(document_, build_options(splits[0].fitted, Mode::inference))),
      splits_(splits),
      session_(session) {
  if (folder.empty()) return;
  run_.emplace(folder, policy);
  picture_ = std::async(report_picture, to_dot(model_diagram(network_)));
}

std::filesystem::path WholeRun::folder_of(const std::string& part) const {
  return run_ ? part_folder(run_->path(), part) : "";
}

void WholeRun::begin(const StoredModel& given, const StartingWeights& start, RunParts record,
                     const RunFacts& facts) {
  if (!run_) return;
  const Network network =
      build_network(given.document, build_options(facts.fitted, Mode::inference));
  description_ = describe_model(given.document, network);
  sources_ = files_of(given);
  policy_ == IfRunExists::resume ? run_->clear_results() : run_->clear();
  record.model = run_->describe(portable_model(given.document, network),
                                {.fitted = facts.fitted, .sources = sources_});
  Object& train = section_in(record.model.object(), "train");
  if (!start.weights.empty()) train.set("weights", absolute(start.weights).string());
  if (!start.fresh.empty()) train.set("fresh", start.fresh);
  for (const auto& [node, source] : start.of_nodes)
    section_in(train, "weights_of").set(node, absolute(source).string());
  write_parts(run_->path(), record);
}

void WholeRun::judge_folds(const std::vector<TrainingOutcome>& parts,
                           TrainingOutcome& whole) const {
  std::vector<ModelOnData> training;
  std::vector<ModelOnData> held_out;
  for (size_t fold = 0; fold < parts.size(); ++fold) {
    training.push_back({*parts[fold].loaded, splits_[fold].train});
    held_out.push_back({*parts[fold].loaded, *splits_[fold].validation});
  }
  whole.facts.calibration = calibrate(training, held_out, *session_.ranks);
  whole.report = outcome_of(whole.result);
  if (!session_.ranks->leads()) return;
  for (const ModelOnData& fold : held_out) fold.model.set_calibration(whole.facts.calibration);
  whole.report.assessment = assess(held_out, "out-of-fold", rows_of(held_out));
  whole.report.sections.set(
      "explanation", explain_briefly(*parts.back().loaded, splits_.back(), parts.back().result));
  for (const Member& figure : plain_figures(held_out)) {
    if (Member* kept = whole.kept_record.find(std::string(validation_prefix) + figure.key))
      kept->value = figure.value;
  }
  Object section = breakdown_of(held_out);
  section.set("kept", whole.kept_record);
  whole.report.sections.set("validation", std::move(section));
}

TrainingOutcome WholeRun::finish(const std::vector<TrainingOutcome>& parts,
                                 const std::optional<TrainingOutcome>& refit, Trainee& trainee) {
  TrainingOutcome outcome{.result = mean_result(parts),
                          .facts = refit ? refit->facts : parts[0].facts,
                          .kept_record = mean_kept_record(parts),
                          .folds = parts.size() > 1 ? std::ssize(parts) : 0,
                          .is_refit = refit.has_value()};
  outcome.facts.sources = sources_;
  // Without a test split, the parts' record guards the held-out rows.
  if (!splits_[0].test) outcome.facts.held_out_fingerprint.clear();
  outcome.facts.calibration = parts[0].facts.calibration;
  outcome.report = parts[0].report;
  if (outcome.folds > 0) judge_folds(parts, outcome);
  section_in(outcome.report.sections, "validation")
      .set("remark", remark_on_parts(outcome.folds, outcome.is_refit));
  if (!refit) make_up_for_withheld_ids(parts, splits_);
  const ArraySource weights = refit ? refit->loaded->weights() : joined_weights(network_, parts);
  if (run_) {
    run_->describe(portable_model(document_, network_), outcome.facts);
    write_json_lines(run_->path() / run_files::metrics, outcome.result.records);
    // The weights come last, since they mark the run as one that can be used.
    write_arrays(run_->path() / run_files::weights, weights);
    publish(outcome);
  }
  trainee.on_assembled({document_, outcome.facts}, weights, refit ? 1 : outcome.folds);
  return outcome;
}

void WholeRun::publish(const TrainingOutcome& outcome) try {
  const std::filesystem::path& folder = run_->path();
  const EventLog events(folder, outcome.result.records);
  write_outcome(folder, outcome.report);
  write_file(folder / run_files::report,
             report_page({ReportedRun{canonical(folder).filename(), description_,
                                      outcome.result.records, outcome.report, picture_.get()}}));
} catch (const Error& error) {
  Diagnostic warning = error.diagnostics()[0];
  warning.severity = Severity::warning;
  warning.notes.emplace_back("only the run's report and its TensorBoard file are affected");
  session_.listener.warn({warning});
}

}  // namespace dagweft
