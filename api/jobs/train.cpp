#include <dagweft/api/jobs/train.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/api/jobs/training.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/inheritance.hpp>

namespace dagweft {
namespace {

const LayerInstance* first_frozen_layer(const Network& network) {
  const auto found = std::ranges::find_if(network.parts, [](const LayerInstance& part) {
    return part.kind == LayerInstance::Kind::op && part.frozen && !part.variables.empty();
  });
  return found == network.parts.end() ? nullptr : &*found;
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
    if (start_.weights.empty() && model_.has_weights()) start_.weights = model_.run;
    were_weights_requested_ = !request.weights.empty();
  }

  StoredModel model() const override { return model_; }

  Fitted inherited(const Network& network) const override {
    const auto keeps = [&](const std::string& weight) {
      return !matches_any(weight, start_.fresh);
    };
    return inherited_preprocessing(network, preprocessing_of(start_.weights).value_or(Fitted()),
                                   keeps);
  }

  ArraySource weights_for_trials() const override { return weights_if_any(model_); }

  void start(LoadedModel& loaded, const Listener& listener) override {
    if (start_.weights.empty()) return start_from_initial_weights(loaded.network(), listener);
    if (!were_weights_requested_) {
      listener.note(fmt::format("starting from the weights of `{}`", start_.weights.string()));
    }
    listener.warn(load_weights(loaded, start_.weights, {.fresh = start_.fresh}));
  }

 private:
  void start_from_initial_weights(const Network& network, const Listener& listener) const {
    if (!start_.fresh.empty()) {
      throw Error(Code::usage,
                  fmt::format("{} needs weights to start the rest from", vocabulary().fresh), {},
                  fmt::format("name them with {}", vocabulary().weights));
    }
    const LayerInstance* frozen = first_frozen_layer(network);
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
  if (request.on_progress) {
    options.callbacks.on_progress = [&](const Trainer& trainer) {
      request.on_progress(progress_of(trainer));
    };
  }
  return options;
}

TrainResult result_of(const FitResult& fitted) {
  TrainResult result{.was_interrupted = fitted.ending == Ending::interrupted,
                     .stopped_early = fitted.ending == Ending::stopped_early,
                     .step = fitted.step,
                     .epochs = std::ssize(fitted.records)};
  if (result.was_interrupted) return result;
  result.kept_record =
      fitted.records[(fitted.best_epoch > 0 ? fitted.best_epoch : result.epochs) - 1];
  return result;
}

}  // namespace

TrainResult train_run(const ModelSource& source, const TrainRequest& request,
                      const JobOptions& job) {
  TrainResult result;
  on_launched_ranks(job, [&](const Session& session) {
    StoredTrainee trainee(open_requested(source), request);
    result = result_of(train_model(trainee, options_of(request, session), session).result);
  });
  return result;
}

}  // namespace dagweft
