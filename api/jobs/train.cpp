#include <dagweft/api/jobs/train.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/api/jobs/training.hpp>
#include <dagweft/api/mean_of_copies.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/inheritance.hpp>
#include <dagweft/train/run/parts.hpp>

namespace dagweft {
namespace {

const LayerInstance* first_frozen_layer(const Network& network, const NodeWeights& loaded) {
  const auto found = std::ranges::find_if(network.parts, [&](const LayerInstance& part) {
    return part.kind == LayerInstance::Kind::op && part.frozen && !part.variables.empty() &&
           !has_own_source(loaded, part.origin->path);
  });
  return found == network.parts.end() ? nullptr : &*found;
}

/// The run that the weights are of, if they are a run's.
std::filesystem::path run_of_weights(const std::filesystem::path& weights) {
  return weights.filename() == run_files::weights ? weights.parent_path() : weights;
}

/// A model from a file or a run, which starts from the weights that it or the request names.
class StoredTrainee : public Trainee {
 public:
  StoredTrainee(StoredModel model, const TrainRequest& request)
      : model_(std::move(model)), start_(starting_weights(model_.document)) {
    // The model's fresh nodes are new to the model's weights, and may not be to others.
    if (!request.weights.empty() && !start_.weights.empty()) start_.fresh.clear();
    if (!request.weights.empty()) start_.weights = request.weights;
    start_.fresh.insert(start_.fresh.end(), request.fresh.begin(), request.fresh.end());
    if (!model_.document.root["train"]["lora"].is_null() && !request.fresh.empty()) {
      // Only the model can say that they are not frozen with the rest.
      const Json::List fresh(start_.fresh.begin(), start_.fresh.end());
      apply_override(model_.document, "train.fresh=" + to_string(Json(fresh)));
    }
    if (!start_.weights.empty()) model_.facts.sources.insert(absolute(start_.weights));
    for (const auto& [node, source] : start_.of_nodes)
      model_.facts.sources.insert(absolute(source));
    if (start_.weights.empty() && model_.has_weights()) start_.weights = model_.run;
    were_weights_requested_ = !request.weights.empty();
  }

  StoredModel model() const override { return model_; }

  Fitted inherited(const Network& network) const override {
    Fitted fitted = inherited_from_weights(network);
    inherit_preprocessing(network, start_.of_nodes, fitted);
    return fitted;
  }

  ArraySource weights_for_trials() const override {
    return has_parts(model_.run) ? weights_if_any({.run = start_.weights}) : weights_if_any(model_);
  }

  StartingWeights starting() const override { return start_; }

  std::unique_ptr<Trainee> for_part(const std::string& name) const override {
    auto part = std::make_unique<StoredTrainee>(*this);
    const std::filesystem::path run = run_of_weights(start_.weights);
    const std::optional<RunParts> parts = read_parts(run);
    if (!parts || (name == refit_part && parts->model["train"]["refit"] == Json(true))) return part;
    part->has_other_split_ =
        name != refit_part && folds_of(validate(model_.document).train) != parts->folds();
    part->start_.weights =
        part_folder(run, parts->held_out.find(name) ? name : parts->held_out.begin()->key);
    return part;
  }

  void start(LoadedModel& loaded, const Listener& listener) override {
    start_.weights.empty() ? start_from_initial_weights(loaded.network(), listener)
                           : start_from_weights(loaded, listener);
    if (start_.of_nodes.empty()) return;
    listener.warn(load_node_weights(loaded, start_.of_nodes));
    Fitted fitted = inherited_from_weights(loaded.network());
    listener.warn(inherit_preprocessing(loaded.network(), start_.of_nodes, fitted));
  }

 private:
  Fitted inherited_from_weights(const Network& network) const {
    const auto keeps = [left_out = start_.left_out()](const std::string& weight) {
      return !matches_any(weight, left_out);
    };
    return inherited_preprocessing(network, preprocessing_of(start_.weights).value_or(Fitted()),
                                   keeps);
  }

  void start_from_weights(LoadedModel& loaded, const Listener& listener) const {
    if (!were_weights_requested_) {
      listener.note(fmt::format("starting from the weights of `{}`", start_.weights.string()));
    }
    if (has_other_split_) {
      listener.note(
          "the starting weights are of other folds, and were trained on rows that are now "
          "held out if those are not new");
    }
    require_single_model(loaded);
    listener.warn(load_weights(loaded, start_.weights, {.fresh = start_.left_out()}));
  }

  void require_single_model(const LoadedModel& loaded) const {
    const std::filesystem::path run = run_of_weights(start_.weights);
    const std::optional<RunParts> parts = read_parts(run);
    const auto is_of_copy = [](const ArrayEntry& entry) {
      return is_under(entry.name, copy_name(1));
    };
    if (!parts || std::ranges::any_of(loaded.weight_entries(), is_of_copy) ||
        std::ranges::none_of(open_weights(run).entries, is_of_copy))
      return;
    throw Error(Code::weights,
                fmt::format("`{}` holds the weights of {} folds, and this is one model",
                            run.string(), parts->folds()),
                {},
                fmt::format("set `train.folds` to {}, or start from one of them, such as `{}`",
                            parts->folds(), part_folder(run, copy_name(1)).string()));
  }

  void start_from_initial_weights(const Network& network, const Listener& listener) const {
    if (!start_.fresh.empty()) {
      throw Error(Code::usage,
                  fmt::format("{} needs weights to start the rest from", vocabulary().fresh), {},
                  fmt::format("name them with {}", vocabulary().weights));
    }
    const LayerInstance* frozen = first_frozen_layer(network, start_.of_nodes);
    if (!frozen) return;
    listener.warn(
        {{.message = fmt::format("`{}` is frozen at its initial weights", frozen->origin->path),
          .help = fmt::format("to start from trained ones, pass {}", vocabulary().weights),
          .severity = Severity::warning,
          .code = Code::suspicious}});
  }

  StoredModel model_;
  StartingWeights start_;
  bool were_weights_requested_ = false;
  bool has_other_split_ = false;  ///< Than the part whose weights it starts from.
};

TrainingProgress progress_of(const Trainer& trainer) {
  const Timetable& timetable = trainer.timetable();
  TrainingProgress progress{.epoch = std::ssize(trainer.history().records()) + 1,
                            .epochs = timetable.epochs(),
                            .batches_done = trainer.batches(),
                            .batches = timetable.batches(),
                            .batches_done_in_epoch = trainer.batches_in_epoch(),
                            .batches_per_epoch = timetable.batches_per_epoch(),
                            .rows_per_epoch = timetable.rows()};
  if (progress.batches_done_in_epoch > 0) progress.loss = trainer.loss();
  return progress;
}

TrainingOptions options_of(const TrainRequest& request, const Session& session) {
  TrainingOptions options{.folder = request.folder,
                          .if_run_exists = policy_for_training(request.resume, request.overwrite),
                          .tune = request.tune,
                          .callbacks = {.on_epoch = request.on_epoch,
                                        .on_note = session.listener.on_note,
                                        .on_debug = request.on_debug,
                                        .should_stop = request.should_stop}};
  if (!request.on_progress) return options;
  const auto part = std::make_shared<std::pair<int64_t, std::string>>();
  options.on_part = [part](int64_t number, const std::string& name) { *part = {number, name}; };
  options.callbacks.on_progress = [&request, part](const Trainer& trainer) {
    TrainingProgress progress = progress_of(trainer);
    std::tie(progress.part, progress.part_name) = *part;
    request.on_progress(progress);
  };
  return options;
}

}  // namespace

StoredModel open_for_training(const ModelSource& source, const TrainRequest& request) {
  const std::optional<RunParts> parts = read_parts(source.path);
  if (!parts) return open_requested(source);
  StoredModel model = open_model(source.path);
  model.document.root = parts->model;
  if (std::error_code absent; request.resume && equivalent(source.path, request.folder, absent)) {
    model.run.clear();  // The parts that have not begun start as the others did.
  } else {
    for (const char* key : {"weights", "weights_of", "fresh"})
      section_in(model.document.root.object(), "train").erase(key);
  }
  for (const std::string& assignment : source.overrides) apply_override(model.document, assignment);
  return model;
}

TrainResult train_run(const ModelSource& source, const TrainRequest& request,
                      const Session& session) {
  StoredTrainee trainee(open_for_training(source, request), request);
  const TrainingOutcome outcome = train_model(trainee, options_of(request, session), session);
  return {.was_interrupted = outcome.result.ending == Ending::interrupted,
          .stopped_early = outcome.result.ending == Ending::stopped_early,
          .step = outcome.result.step,
          .epochs = std::ssize(outcome.result.records),
          .kept_record = outcome.kept_record,
          .folds = outcome.folds,
          .is_refit = outcome.is_refit};
}

TrainResult train_run(const ModelSource& source, const TrainRequest& request,
                      const JobOptions& job) {
  TrainResult result;
  on_launched_ranks(job,
                    [&](const Session& session) { result = train_run(source, request, session); });
  return result;
}

}  // namespace dagweft
