#include <dagweft/api/jobs/training.hpp>

#include <fmt/format.h>

#include <utility>

#include <dagweft/api/jobs/train_parts.hpp>
#include <dagweft/api/model_builder.hpp>
#include <dagweft/runtime/memory.hpp>
#include <dagweft/runtime/stored/migration.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/bin_edges.hpp>
#include <dagweft/train/breakdown.hpp>
#include <dagweft/train/calibration/calibrate.hpp>
#include <dagweft/train/explain/explanation.hpp>
#include <dagweft/train/explain/typical_row.hpp>
#include <dagweft/train/inheritance.hpp>
#include <dagweft/train/ranks/replicas.hpp>
#include <dagweft/train/report/assessment.hpp>
#include <dagweft/train/report/run_reporter.hpp>
#include <dagweft/train/run/identity.hpp>
#include <dagweft/train/run/output_file.hpp>
#include <dagweft/train/run/parts.hpp>
#include <dagweft/train/settings_check.hpp>
#include <dagweft/train/sizing/backend_choices.hpp>

namespace dagweft {
namespace {

/// All ranks take the choices of rank 0, which has the largest share of each batch.
BackendChoices leaders_choices(Ranks& ranks, const BackendChoices& own) {
  const Object told = leaders_object(
      ranks,
      {{"tuning", to_json(own.tuning)}, {"budget", own.memory_budget}, {"ranks", own.ranks}});
  return {tuning_from_json(told["tuning"]), told["budget"].integer(), told["ranks"].integer()};
}

/// A `Model` spells out the names that a file may leave to their defaults. Comparing both models in
/// that spelling lets `fit` resume a run of `train`, and the reverse.
bool build_alike(const Json& one, const Json& other) {
  const auto spelt_out = [](const Json& model) {
    return to_string(ModelBuilder(Document{model}).document().root);
  };
  try {
    return one != other && spelt_out(one) == spelt_out(other);
  } catch (const Error&) {
    return false;  // A model with a fault is like no other.
  }
}

class TrainingJob {
 public:
  TrainingJob(Trainee& trainee, const TrainingOptions& options, const Session& session)
      : trainee_(trainee),
        options_(options),
        session_(session),
        ranks_(*session.ranks),
        part_(options.part.value_or(PartOptions())),
        model_(trainee.model()) {}

  TrainingOutcome run() {
    if (!options_.part) require_same(ranks_, options_.folder.string(), "the run's folder");
    if (writes_run()) require_room_for_run(options_.folder, options_.if_run_exists);
    if (writes_run() && may_resume() && has_parts(options_.folder))
      throw parts_have_changed(options_.folder);
    follow_begun_run();
    const int64_t counted_bytes = options_.exempts_host_memory ? 0 : resident_bytes();
    const Splits splits = open_data();
    require_same_model(ranks_, model_.document);
    require_same_data(ranks_, splits.train, splits.validation);
    load_for(splits, resident_bytes() - counted_bytes);
    may_resume() ? await_checkpoint(splits) : start_afresh(splits);
    trainer_.emplace(*loaded_, splits.train, splits.validation);
    return writes_run() ? train_into_run(splits) : train_in_memory(splits);
  }

 private:
  bool writes_run() const { return ranks_.leads() && !options_.folder.empty(); }
  bool may_resume() const { return options_.if_run_exists == IfRunExists::resume; }
  bool folder_has(const char* file) const { return exists(options_.folder / file); }

  /// Takes over what the run in the folder began with, where the user's model does not say.
  void follow_begun_run() {
    const bool may_go_on = writes_run() && may_resume();
    if (may_go_on && has_run_facts(options_.folder) && folder_has(run_files::model)) {
      begun_ = open_model(options_.folder);
    }
    if (ranks_.any(keeps_momentum_constant(begun_.document)))
      keep_momentum_constant(model_.document);
    model_.facts.sources.merge(begun_.facts.sources);
    resumes_ = ranks_.any(may_go_on && (folder_has(run_files::checkpoint) ||
                                        folder_has(run_files::previous_checkpoint)));
    // Opening a run that has lost a file throws the Error that says so.
    if (may_go_on && resumes_ && begun_.run.empty()) begun_ = open_model(options_.folder);
  }

  /// The data keeps the preprocessing of the run that resumes, or else that of the first weights.
  Splits open_data() {
    const Network network = checked_for_training(model_.document, session_.listener);
    if (ranks_.leads()) inherited_ = resumes_ ? begun_.facts.fitted : trainee_.inherited(network);
    inherited_ = leaders_fitted(ranks_, inherited_);
    if (part_.splits) return *part_.splits;
    const DataRequest request{.network = network,
                              .note = session_.listener.on_note,
                              .threads = session_.threads,
                              .inherited = &inherited_,
                              .resumes = resumes_};
    return open_splits(request, model_.document.directory, options_.train, options_.validation);
  }

  void load_for(const Splits& splits, int64_t exempt_bytes) {
    trained_ = {model_.document, {splits.fitted}};
    // The fingerprint guards the model's own held-out split, which other data says nothing about.
    if (!options_.train && !options_.validation) {
      trained_.facts.held_out_fingerprint =
          fingerprint_of(splits.test ? splits.test : splits.validation);
    }
    choose_backend(exempt_bytes);
    loaded_ = std::make_shared<LoadedModel>(load_model(trained_, {}, session_));
    trained_.facts.typical_row = typical_row(*loaded_, splits.train);
    set_calibration(initial_calibration(*loaded_));
  }

  void set_calibration(std::shared_ptr<const Calibration> calibration) {
    trained_.facts.calibration = calibration;
    loaded_->set_calibration(std::move(calibration));
  }

  /// A run that resumes keeps its choices, unless the count of ranks has changed.
  void choose_backend(int64_t exempt_bytes) {
    BackendChoices& choices = trained_.facts.choices;
    if (resumes_) choices = leaders_choices(ranks_, begun_.facts.choices);
    if (resumes_ && choices.ranks == ranks_.size()) return;
    if (options_.tune) choose_tuning(trained_, trainee_.weights_for_trials(), session_);
    choose_memory_budget(trained_, session_, exempt_bytes);
    choices = leaders_choices(ranks_, choices);
  }

  /// A run that may resume needs first weights only if it turns out to have no checkpoint. But the
  /// trainer compiles before that is read, and some weights have no initializer, such as a constant
  /// from a weights file. Those are zeros until the checkpoint replaces them.
  void await_checkpoint(const Splits& splits) {
    for (const ArrayEntry& entry : loaded_->weight_entries()) {
      if (loaded_->has_values(entry.name)) continue;
      if (!resumes_) return start_afresh(splits);
      loaded_->write(entry.name, Array(entry.shape, entry.dtype));
    }
  }

  void start_afresh(const Splits& splits) {
    if (std::exchange(has_started_, true)) return;
    trainee_.start(*loaded_, session_.listener);
    start_new_categories(*loaded_, inherited_);
    fit_bin_edges(*loaded_, splits.train);
    trainee_.on_ready(loaded_, trained_.facts);
  }

  /// Also the part of a rank other than 0, which gets its state from that rank.
  TrainingOutcome train_in_memory(const Splits& splits) {
    if (!has_started_) trainee_.on_ready(loaded_, trained_.facts);
    FitResult result = fit_in_memory(*trainer_, options_.callbacks);
    keep_result();
    calibrate_result(splits, result);
    RunOutcome report = judged(splits, result);
    return outcome(std::move(result), std::move(report));
  }

  /// All that the report shows of the weights that were kept.
  RunOutcome judged(const Splits& splits, const FitResult& result) {
    RunOutcome report = outcome_of(result);
    if (!ranks_.leads() || !part_.assesses) return report;
    report.assessment = assess(*loaded_, splits, result);
    report.sections.set("explanation", explain_briefly(*loaded_, splits, result));
    if (!splits.validation || result.ending == Ending::interrupted) return report;
    const ModelOnData held_out{*loaded_, *splits.validation};
    if (Object ids = breakdown_of({&held_out, 1}); !ids.empty())
      report.sections.set("validation", std::move(ids));
    return report;
  }

  TrainingOutcome outcome(FitResult result, RunOutcome report) const {
    Object kept;
    if (result.ending != Ending::interrupted)
      kept =
          result.records[(result.best_epoch > 0 ? result.best_epoch : result.records.size()) - 1];
    return {std::move(result), std::move(report), trained_.facts, loaded_, std::move(kept)};
  }

  TrainingOutcome train_into_run(const Splits& splits) {
    RunFolder run(options_.folder, options_.if_run_exists, identity_of(*loaded_, splits));
    begin(run, splits);
    FitCallbacks callbacks = options_.callbacks;
    callbacks.on_epoch = [&](const Object& record) {
      run.append_record(record);
      if (options_.callbacks.on_epoch) options_.callbacks.on_epoch(record);
    };
    std::optional<RunReporter> reporter;
    if (part_.publishes) {
      reporter.emplace(run.path(), *loaded_, splits, session_.listener.on_warning);
      callbacks = reporter->watching(std::move(callbacks));
    }
    FitResult result = fit(*trainer_, run, callbacks);
    keep_result();
    if (calibrate_result(splits, result))
      write_file(run.path() / run_files::facts, to_pretty_string(to_json(stored_facts())));
    const auto judge = [&] { return judged(splits, result); };
    RunOutcome report = reporter ? reporter->finish(result, judge) : judge();
    if (!reporter) write_outcome(run.path(), report);
    if (std::error_code absent; !equivalent(run.path(), options_.folder, absent)) {
      session_.listener.note(
          fmt::format("the run has been moved to `{}`", shown_path(run.path()).string()));
    }
    return outcome(std::move(result), std::move(report));
  }

  /// Resumes the run or clears it, and writes what it is a run of.
  void begin(RunFolder& run, const Splits& splits) {
    if (!run.is_locked()) {
      session_.listener.warn(
          {{.message = "this file system has no locks, so nothing keeps a second process from "
                       "writing the same run",
            .severity = Severity::warning,
            .code = Code::run}});
    }
    if (may_resume() && run.resume(*trainer_, session_.listener.on_warning, build_alike)) {
      trainee_.on_ready(loaded_, trained_.facts);
      session_.listener.note(fmt::format("resuming after step {}", trainer_->step()));
    } else {
      start_afresh(splits);
      run.clear();
    }
    run.describe(portable_model(*loaded_), stored_facts());
  }

  RunFacts stored_facts() const {
    RunFacts facts = trained_.facts;
    facts.sources = files_of(model_);
    return facts;
  }

  void keep_result() {
    trainer_->keep_result();
    trainer_.reset();  // Its programs make room for those that assess the weights.
  }

  /// False if it is left for later, as after an interruption, when the user is waiting.
  bool calibrate_result(const Splits& splits, const FitResult& result) {
    if (result.ending == Ending::interrupted || !part_.assesses) return false;
    if (!splits.validation && loaded_->settings()["temperature_scaling"] == Json(true))
      session_.listener.note("without validation data, the temperature stays 1");
    set_calibration(calibrate(*loaded_, splits));
    return true;
  }

  Trainee& trainee_;
  const TrainingOptions& options_;
  const Session& session_;
  Ranks& ranks_;
  PartOptions part_;
  StoredModel model_;    ///< As the user gave it.
  StoredModel begun_;    ///< The run that may resume; empty but on rank 0.
  StoredModel trained_;  ///< With what has been fitted and chosen for this training.
  bool resumes_ = false;
  bool has_started_ = false;
  Fitted inherited_;
  std::shared_ptr<LoadedModel> loaded_;
  std::optional<Trainer> trainer_;
};

}  // namespace

Network checked_for_training(const Document& document, const Listener& listener) {
  Network network = build_network(document, {.mode = Mode::training});
  listener.warn(network.diagnostics);
  loss_of(network);
  if (Diagnostics faults = check_training(network); has_errors(faults)) throw Error(faults);
  return network;
}

Fitted leaders_fitted(Ranks& ranks, const Fitted& own) {
  return ranks.size() == 1 ? own : fitted_from_json(leaders_object(ranks, to_json(own).object()));
}

IfRunExists policy_for_training(bool resume, bool overwrite) {
  if (resume && overwrite) {
    throw Error(Code::usage, fmt::format("{} and {} exclude each other", vocabulary().resume,
                                         vocabulary().overwrite));
  }
  if (resume) return IfRunExists::resume;
  return overwrite ? IfRunExists::overwrite : IfRunExists::refuse;
}

TrainingOutcome train_model(Trainee& trainee, const TrainingOptions& options,
                            const Session& session) {
  if (!options.part && asks_for_parts(trainee.model().document))
    return train_in_parts(trainee, options, session);
  return TrainingJob(trainee, options, session).run();
}

}  // namespace dagweft
