#include <dagweft/api/jobs.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/runtime/memory.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/inheritance.hpp>
#include <dagweft/train/ranks/replicas.hpp>
#include <dagweft/train/report/run_reporter.hpp>
#include <dagweft/train/run/identity.hpp>
#include <dagweft/train/run/migration.hpp>
#include <dagweft/train/run/output_file.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {
namespace {

void pass_on(const Diagnostics& warnings, const JobOptions& job) {
  if (job.on_warning && !warnings.empty()) job.on_warning(warnings);
}

void pass_on(const std::string& note, const JobOptions& job) {
  if (job.on_note) job.on_note(note);
}

Object checked_settings(const StoredModel& model) {
  return build_network(model.document, build_options(model.facts.fitted, Mode::inference)).train;
}

LoadedModel load_under(const BackendChoices& choices, const StoredModel& model,
                       const JobOptions& job) {
  BackendOptions options = backend_options(job.backend, checked_settings(model), choices);
  options.communicator = job.ranks->steps();
  if (options.precision == Precision::bf16 && !has_native_bf16()) {
    pass_on("this processor has no native bf16, so the precision stays f32", job);
  }
  return {model.document, make_onednn_backend(options), model.facts.fitted, *job.ranks};
}

/// Rank 0 has the largest share, and its choices are the ones that a run stores.
BackendChoices leaders_choices(Ranks& ranks, const BackendChoices& own) {
  const Object told = leaders_object(
      ranks,
      {{"tuning", to_json(own.tuning)}, {"budget", own.memory_budget}, {"ranks", own.ranks}});
  return {tuning_from_json(told["tuning"]), told["budget"].integer(), told["ranks"].integer()};
}

bool resumes_checkpoint(const TrainingOptions& training, Ranks& ranks) {
  const bool has_checkpoint = exists(training.folder / run_files::checkpoint) ||
                              exists(training.folder / run_files::previous_checkpoint);
  return ranks.any(ranks.leads() && training.if_run_exists == IfRunExists::resume &&
                   has_checkpoint);
}

/// A run that goes on keeps the choices that it made, unless its shares of a batch have changed.
RunFacts facts_for_training(StoredModel model, const Splits& splits, int64_t data_bytes,
                            const TrainingOptions& training, const JobOptions& job) {
  model.facts = {splits.fitted, fingerprint_of(splits.test ? splits.test : splits.validation)};
  Ranks& ranks = *job.ranks;
  BackendChoices& choices = model.facts.choices;
  const bool goes_on = resumes_checkpoint(training, ranks);
  if (goes_on) {
    if (ranks.leads()) choices = open_model(training.folder).facts.choices;
    choices = leaders_choices(ranks, choices);
  }
  if (!goes_on || choices.ranks != ranks.size()) {
    choose_for_training(model, job, data_bytes);
    choices = leaders_choices(ranks, choices);
  }
  return model.facts;
}

/// The model as the run in the folder began it, where that differs without the user's doing.
StoredModel as_it_began(StoredModel model, const TrainingOptions& training, Ranks& ranks) {
  const bool resumes = ranks.leads() && training.if_run_exists == IfRunExists::resume &&
                       has_run_facts(training.folder) && exists(training.folder / run_files::model);
  const StoredModel begun = resumes ? open_model(training.folder) : StoredModel();
  if (ranks.any(keeps_momentum_constant(begun.document))) keep_momentum_constant(model.document);
  model.facts.sources.insert(begun.facts.sources.begin(), begun.facts.sources.end());
  return model;
}

RunFacts with_sources(RunFacts facts, const StoredModel& model, const TrainingOptions& training) {
  facts.sources = files_of(model);
  if (!training.weights.empty()) facts.sources.insert(absolute(training.weights));
  return facts;
}

void warn_unless_locked(const RunFolder& run, const JobOptions& job) {
  if (run.is_locked()) return;
  pass_on({{.message = "this file system has no locks, so nothing keeps a second process from "
                       "writing the same run",
            .severity = Severity::warning}},
          job);
}

/// Every fault that needs no data is found before any is read.
Network checked_for_training(const StoredModel& model, const JobOptions& job) {
  Network network = build_network(model.document, {.mode = Mode::training});
  pass_on(network.diagnostics, job);
  loss_of(network);
  if (Diagnostics faults = check_training(network); has_errors(faults)) throw Error(faults);
  return network;
}

/// The file or run that training starts from; empty if it starts from initial weights.
std::filesystem::path first_weights(const StoredModel& model, const TrainingOptions& training) {
  return training.weights.empty() && model.has_weights() ? model.run : training.weights;
}

/// That of the run itself if it resumes, and else of the weights that it starts from.
Fitted preprocessing_to_keep(const Network& network, const StoredModel& model,
                             const TrainingOptions& training, bool resumes, Ranks& ranks) {
  Fitted fitted;
  if (ranks.leads() && resumes) {
    fitted = open_model(training.folder).facts.fitted;
  } else if (ranks.leads()) {
    fitted = inherited_preprocessing(
        network, preprocessing_of(first_weights(model, training)).value_or(Fitted()),
        [&](const std::string& weight) { return !is_under_any(weight, training.fresh); });
  }
  return fitted_from_json(leaders_object(ranks, to_json(fitted).object()));
}

std::pair<Splits, Fitted> open_training_data(const StoredModel& model,
                                             const TrainingOptions& training,
                                             const JobOptions& job) {
  const Network network = checked_for_training(model, job);
  const bool resumes = resumes_checkpoint(training, *job.ranks);
  const Fitted inherited = preprocessing_to_keep(network, model, training, resumes, *job.ranks);
  const DataRequest request{.network = network,
                            .note = job.on_note,
                            .threads = job.backend.threads,
                            .inherited = &inherited,
                            .resumes = resumes};
  return {open_splits(request, model.document.directory), inherited};
}

const LayerInstance* first_frozen_layer(const Network& network) {
  const auto found = std::ranges::find_if(network.parts, [](const LayerInstance& part) {
    return part.kind == LayerInstance::Kind::op && part.frozen && !part.variables.empty();
  });
  return found == network.parts.end() ? nullptr : &*found;
}

void load_first_weights(LoadedModel& loaded, const StoredModel& model, const Fitted& inherited,
                        const TrainingOptions& training, const JobOptions& job) {
  const std::filesystem::path source = first_weights(model, training);
  if (!source.empty()) {
    if (source != training.weights) {
      pass_on(fmt::format("starting from the weights of `{}`", source.string()), job);
    }
    pass_on(load_weights(loaded, source, {.fresh = training.fresh}), job);
    start_new_categories(loaded, inherited);
  } else if (!training.fresh.empty()) {
    throw Error("`--fresh` needs weights to start the rest from", {}, "name them with `--weights`");
  } else if (const LayerInstance* frozen = first_frozen_layer(loaded.network())) {
    pass_on({{.message = fmt::format("`{}` is frozen at its initial weights", frozen->origin->path),
              .help = "to start from trained ones, pass `--weights`",
              .severity = Severity::warning}},
            job);
  }
}

}  // namespace

FitResult train_run(const StoredModel& given, const TrainingOptions& training,
                    const JobOptions& job, FitCallbacks callbacks) {
  Ranks& ranks = *job.ranks;
  require_same(ranks, training.folder.string(), "the run's folder");
  if (ranks.leads()) require_room_for_run(training.folder, training.if_run_exists);
  const StoredModel model = as_it_began(given, training, ranks);
  const int64_t bytes_before_data = resident_bytes();
  const auto [splits, inherited] = open_training_data(model, training, job);
  require_same_model(ranks, model.document);
  require_same_data(ranks, splits.train, splits.validation);
  const RunFacts facts =
      facts_for_training(model, splits, resident_bytes() - bytes_before_data, training, job);
  LoadedModel loaded = load_model({model.document, facts}, {}, job);
  const bool may_resume = training.if_run_exists == IfRunExists::resume;
  if (!may_resume) load_first_weights(loaded, model, inherited, training, job);
  std::optional<Trainer> trainer(std::in_place, loaded, splits.train, splits.validation);
  if (!ranks.leads()) return follow_fit(*trainer, callbacks);

  RunFolder run(training.folder, training.if_run_exists, identity_of(loaded, splits));
  warn_unless_locked(run, job);
  const bool resumed = may_resume && run.resume(*trainer, job.on_warning);
  if (resumed) {
    pass_on(fmt::format("resuming after step {}", trainer->step()), job);
  } else {
    if (may_resume) load_first_weights(loaded, model, inherited, training, job);
    run.clear();
  }
  run.describe(portable_model(loaded), with_sources(facts, model, training));

  callbacks.on_epoch = [&, tell = std::move(callbacks.on_epoch)](const Object& record) {
    run.append_record(record);
    if (tell) tell(record);
  };
  RunReporter reporter(run.path(), loaded, splits, job.on_warning);
  FitResult result = fit(*trainer, run, reporter.watching(std::move(callbacks)));
  trainer->keep_result();
  trainer.reset();  // Its programs make room for the reporter's.
  reporter.finish(result);
  if (std::error_code absent; !equivalent(run.path(), training.folder, absent)) {
    pass_on(fmt::format("the run has been moved to `{}`", shown_path(run.path()).string()), job);
  }
  return result;
}

LoadedModel load_model(const StoredModel& model, const std::filesystem::path& weights,
                       const JobOptions& job) {
  LoadedModel loaded = load_under(model.facts.choices, model, job);
  if (!weights.empty()) pass_on(load_weights(loaded, weights), job);
  return loaded;
}

void choose_for_training(StoredModel& model, const JobOptions& job, int64_t data_bytes) {
  const MakeLoadedModel make_quietly = [&](const BackendChoices& choices) {
    LoadedModel loaded = load_under(choices, model, {.backend = job.backend, .ranks = job.ranks});
    if (model.has_weights()) load_weights(loaded, model.run, {.partial = true});
    return loaded;
  };
  BackendChoices& choices = model.facts.choices;
  choices.ranks = job.ranks->size();
  if (job.tune) {
    pass_on("timing the backend's candidates", job);
    choices.tuning = fastest_tuning(make_quietly);
  }
  const Object train = checked_settings(model);
  const bool is_limited = train["memory_limit"].is_text() && train["loss"].is_text();
  choices.memory_budget =
      is_limited ? memory_budget(make_quietly, choices.tuning, train["memory_limit"], data_bytes)
                 : 0;
}

Evaluation evaluate_run(const StoredModel& run, const std::optional<DataSource>& source,
                        const JobOptions& job) {
  LoadedModel loaded = load_model(run, run.weights(), job);
  Evaluator evaluator(loaded);
  const DataRequest request{
      .network = loaded.network(), .note = job.on_note, .threads = job.backend.threads};
  const std::optional<Dataset> data =
      source ? open_dataset(request, *source, loaded.fitted())
             : open_held_out(request, run.document.directory, loaded.fitted());
  if (!data) {
    throw Error("the model has neither test nor validation data", {}, "name some with `--data`");
  }

  Evaluation evaluation{.rows = data->size()};
  if (!source) {
    const Json& test = loaded.network().data["test"];
    evaluation.split =
        test.is_null() || (test.is_number() && test.number() == 0) ? "validation" : "test";
    const std::string& expected = run.facts.held_out_fingerprint;
    const bool is_share = loaded.network().data[evaluation.split].is_number();
    if (is_share && !expected.empty() && fingerprint_of(data) != expected) {
      throw Error(
          fmt::format("the data has changed since training, so its {} share would hold rows "
                      "that were trained on",
                      evaluation.split),
          {}, "name rows that were held out with `--data`");
    }
  }
  evaluation.figures = evaluator.evaluate(*data);
  return evaluation;
}

}  // namespace dagweft
