#include <dagweft/api/jobs/train_parts.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include <dagweft/api/jobs/part_models.hpp>
#include <dagweft/api/jobs/side_by_side.hpp>
#include <dagweft/api/jobs/whole_run.hpp>
#include <dagweft/api/mean_of_copies.hpp>
#include <dagweft/ir/model/part_footprint.hpp>
#include <dagweft/support/cores.hpp>
#include <dagweft/train/inheritance.hpp>
#include <dagweft/train/ranks/replicas.hpp>

namespace dagweft {
namespace {

/// One part's model, which starts as the whole's trainee says that it should.
class PartTrainee : public Trainee {
 public:
  using OnReady = std::function<void(const RunFacts& facts)>;

  PartTrainee(const Trainee& whole, const std::string& name, Document document, OnReady on_ready)
      : start_(whole.for_part(name)),
        document_(std::move(document)),
        on_ready_(std::move(on_ready)) {}

  StoredModel model() const override { return {document_, start_->model().facts}; }
  Fitted inherited(const Network& network) const override { return start_->inherited(network); }
  ArraySource weights_for_trials() const override { return start_->weights_for_trials(); }
  void start(LoadedModel& loaded, const Listener& listener) override {
    start_->start(loaded, listener);
  }
  std::unique_ptr<Trainee> for_part(const std::string& name) const override {
    return start_->for_part(name);
  }
  void on_ready(const std::shared_ptr<LoadedModel>& /*loaded*/, const RunFacts& facts) override {
    on_ready_(facts);
  }

 private:
  std::unique_ptr<Trainee> start_;
  Document document_;
  OnReady on_ready_;
};

/// What decides how the parts are run.
struct PartCost {
  /// Threads gain more by taking a model each than by sharing its steps, and there is room for it.
  bool is_small = false;
  /// It is over too soon for anyone to follow its report.
  bool is_brief = false;
};

PartCost cost_of_part(const Network& network, int64_t rows) {
  PartFootprint total;
  for (const PartFootprint& part : part_footprints(network)) {
    total.parameters += part.depth == 0 ? part.parameters : 0;
    total.flops += part.depth == 0 ? part.flops : 0;
  }
  const Object& train = network.train;
  const double epochs = train["epochs"].is_number() ? train["epochs"].number() : 10;
  const double steps = train["max_steps"].is_number()
                           ? train["max_steps"].number()
                           : epochs * static_cast<double>(rows) / train["batch_size"].number();
  return {total.parameters < 5'000'000 && total.flops < 2e9 && train["memory_limit"].is_null(),
          steps * std::max(total.flops, 1e6) < 5e11};
}

/// Later parts would repeat all that the first has said, but for the warnings about their own runs.
Listener for_later_part(Diagnostics& kept) {
  return {.on_warning = [&kept](const Diagnostics& warnings) {
    std::ranges::copy_if(warnings, std::back_inserter(kept), [](const Diagnostic& warning) {
      return warning.code == Code::run || warning.code == Code::resume;
    });
  }};
}

class PartsJob {
 public:
  PartsJob(Trainee& trainee, const TrainingOptions& options, const Session& session)
      : trainee_(trainee),
        options_(options),
        session_(session),
        ranks_(*session.ranks),
        model_(trainee.model()),
        network_(checked_for_training(model_.document, session.listener)),
        folds_(folds_of(network_.train)) {}

  TrainingOutcome run() {
    require_own_validation(network_, options_.validation.has_value());
    require_same(ranks_, options_.folder.string(), "the run's folder");
    if (writes_run()) require_room_for_parts(options_, trainee_.starting(), name_of(0));
    open_data();
    Document whole =
        refits() ? model_.document : mean_of_copies(model_.document, splits_[0].fitted, folds_);
    whole_.emplace(writes_run() ? options_.folder : "", options_.if_run_exists, std::move(whole),
                   splits_, session_);
    train_held_out_parts();
    if (const TrainingOutcome* stopped = first_interrupted()) return *stopped;
    if (folds_ > 0) conclude_folds();
    std::optional<TrainingOutcome> refit;
    if (refits()) refit = train_refit();
    if (refit && refit->result.ending == Ending::interrupted) return *refit;
    return whole_->finish(parts_, refit, trainee_);
  }

 private:
  bool writes_run() const { return ranks_.leads() && !options_.folder.empty(); }
  bool refits() const { return network_.train["refit"] == Json(true); }
  std::string name_of(int64_t part) const {
    return folds_ > 0 ? copy_name(part + 1) : validation_part;
  }

  void open_data() {
    Fitted inherited;
    if (ranks_.leads()) inherited = trainee_.for_part(name_of(0))->inherited(network_);
    inherited = leaders_fitted(ranks_, inherited);
    const DataRequest request{.network = network_,
                              .note = session_.listener.on_note,
                              .threads = session_.threads,
                              .inherited = &inherited};
    const std::filesystem::path& directory = model_.document.directory;
    splits_ = folds_ > 0 ? open_folds(request, directory, folds_, options_.train)
                         : std::vector{open_splits(request, directory, options_.train)};
    cost_ = cost_of_part(
        build_network(model_.document, build_options(splits_[0].fitted, Mode::inference)),
        splits_.back().train.size());
  }

  /// The run is changed only once its first part has proved sound.
  void begin(const RunFacts& facts) {
    RunParts record;
    for (int64_t part = 0; part < std::ssize(splits_) && writes_run(); ++part)
      record.held_out.set(name_of(part), fingerprint_of(splits_[part].validation));
    whole_->begin(model_, trainee_.starting(), std::move(record), facts);
  }

  TrainingOptions options_for(const std::string& name, bool is_first) const {
    TrainingOptions options = options_;
    options.folder = whole_->folder_of(name);
    options.part = {.publishes = !cost_.is_brief};
    if (is_first) return options;
    options.callbacks.on_note = {};
    options.callbacks.on_epoch = {};
    if (cost_.is_brief || !options_.callbacks.on_epoch) return options;
    options.callbacks.on_epoch = [this, name](Object record) {
      record.set("part", name);
      options_.callbacks.on_epoch(record);
    };
    return options;
  }

  void train_held_out_parts() {
    const int64_t count = std::ssize(splits_);
    const bool shares_threads = cost_.is_small && ranks_.size() == 1 && !options_.tune;
    const int threads = session_.threads > 0 ? session_.threads : default_job_threads();
    const auto lanes = static_cast<int>(shares_threads ? std::min<int64_t>(count, threads) : 1);
    std::vector<PartTrainee> trainees;
    trainees.reserve(count);
    for (int64_t part = 0; part < count; ++part) {
      trainees.emplace_back(
          trainee_, name_of(part), held_out_model(model_.document, {part + 1, folds_}),
          [this](const RunFacts& facts) { std::call_once(has_begun_, [&] { begin(facts); }); });
    }
    parts_.assign(count, {.result = {.ending = Ending::interrupted}});
    std::vector<Diagnostics> warnings(count);
    const auto train = [&](int64_t part, const JobLane& lane) {
      parts_[part] = train_part(trainees[part], part, lane, threads / lanes, warnings[part]);
    };
    // Whether a run may resume is for its first part to say, before any other begins.
    const int64_t alone = lanes == 1 ? count : options_.if_run_exists == IfRunExists::resume;
    for (int64_t part = 0; part < alone; ++part) {
      train(part, {.should_stop = options_.callbacks.should_stop});
      if (parts_[part].result.ending == Ending::interrupted) return;
    }
    if (alone < count) run_side_by_side(alone, count, lanes, options_.callbacks.should_stop, train);
    for (const Diagnostics& some : warnings) session_.listener.warn(some);
  }

  TrainingOutcome train_part(Trainee& trainee, int64_t part, const JobLane& lane, int threads,
                             Diagnostics& warnings) {
    TrainingOptions options = options_for(name_of(part), part == 0);
    options.part->splits = &splits_[part];
    options.part->assesses = folds_ == 0;
    if (!lane.is_callers) options.callbacks = {};
    if (lane.is_callers && options_.on_part) options_.on_part(part + 1, name_of(part));
    options.callbacks.should_stop = lane.should_stop;
    return train_model(
        trainee, options,
        {threads, part == 0 ? session_.listener : for_later_part(warnings), &ranks_});
  }

  const TrainingOutcome* first_interrupted() const {
    const auto ending = [](const TrainingOutcome& part) { return part.result.ending; };
    const auto found = std::ranges::find(parts_, Ending::interrupted, ending);
    return found == parts_.end() ? nullptr : &*found;
  }

  void conclude_folds() {
    for (int64_t part = 0; part < folds_; ++part) {
      if (splits_[part].unseen.empty()) continue;
      LoadedModel& loaded = *parts_[part].loaded;
      scale_categories(loaded, splits_[part].unseen, 0);
      if (writes_run())
        write_arrays(whole_->folder_of(name_of(part)) / run_files::weights, loaded.weights());
    }
  }

  TrainingOutcome train_refit() {
    const int64_t epochs = mean_kept_record(parts_)["epoch"].integer();
    session_.listener.note(fmt::format("training again with the validation rows, for {} epoch{}",
                                       epochs, epochs == 1 ? "" : "s"));
    if (options_.on_part) options_.on_part(std::ssize(parts_) + 1, refit_part);
    TrainingOptions options = options_for(refit_part, false);
    options.part->assesses = false;
    // With more epochs allowed, a run that resumes may have found another number to be the best.
    const bool is_stale =
        writes_run() && exists(options.folder / run_files::model) &&
        open_model(options.folder).document.root["train"]["epochs"] != Json(epochs);
    if (ranks_.any(is_stale)) options.if_run_exists = IfRunExists::overwrite;
    PartTrainee trainee(trainee_, refit_part, refit_model(model_.document, epochs),
                        [](const RunFacts& /*facts*/) {});
    Diagnostics warnings;
    TrainingOutcome outcome =
        train_model(trainee, options, {session_.threads, for_later_part(warnings), &ranks_});
    session_.listener.warn(warnings);
    return outcome;
  }

  Trainee& trainee_;
  const TrainingOptions& options_;
  const Session& session_;
  Ranks& ranks_;
  StoredModel model_;
  Network network_;
  int64_t folds_;               ///< 0 if there are none.
  std::vector<Splits> splits_;  ///< Of each part that holds rows out.
  PartCost cost_;
  std::optional<WholeRun> whole_;
  std::once_flag has_begun_;
  std::vector<TrainingOutcome> parts_;
};

}  // namespace

TrainingOutcome train_in_parts(Trainee& trainee, const TrainingOptions& options,
                               const Session& session) {
  return PartsJob(trainee, options, session).run();
}

}  // namespace dagweft
