// Trials are trained in rounds, each as long as all before it, and a trial is judged only against
// earlier rounds. So no result depends on which rank ends first, or on where a kill fell.

#include <dagweft/api/jobs/sweep.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/api/jobs/sweep/sweep_folder.hpp>
#include <dagweft/api/jobs/training.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/ranks/replicas.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/run/output_file.hpp>

namespace dagweft {
namespace {

constexpr int64_t least_first_round = 4;
/// The page has this many colours for curves.
constexpr size_t most_charted_trials = 6;

class SweepJob {
 public:
  SweepJob(const ModelSource& source, const SweepRequest& request, const Session& session)
      : source_(source),
        request_(request),
        session_(session),
        ranks_(*session.ranks),
        space_(request.vary, request.seed) {}

  SweepResult run() {
    policy_for_training(request_.resume, request_.overwrite);
    require_same(ranks_, request_.folder.string(), "the sweep's folder");
    if (ranks_.leads()) require_room_for_sweep(request_);
    plan_ = plan_sweep(source_, space_, count_of_trials(), request_.metric, session_);
    const size_t first_round = open_folder();
    for (size_t end = first_round; ended_.size() < plan_.trials.size(); end *= 2) {
      if (!run_round(std::min(end, plan_.trials.size()))) return {.was_interrupted = true};
    }
    SweepResult result = ranked();
    result.was_interrupted = ranks_.any(ranks_.leads() && !keep_best(result));
    return result;
  }

 private:
  /// A sweep that resumes keeps its count, unless it is given another.
  int64_t count_of_trials() {
    std::optional<SweepRecord> begun;
    if (ranks_.leads() && request_.resume && request_.trials == 0)
      begun = read_sweep(request_.folder);
    return static_cast<int64_t>(
        ranks_.largest(begun ? static_cast<double>(begun->values.size()) : request_.trials));
  }

  /// Returns the size of the first round.
  size_t open_folder() {
    SweepRecord record{.identity = {{"model", self_contained(plan_.model.document).root},
                                    {"choice of values", request_.vary},
                                    {"seed", request_.seed},
                                    {"metric", plan_.metric},
                                    {"rule for stopping trials", request_.prunes},
                                    {"set of data", plan_.data_fingerprint}},
                       .first_round = std::max<int64_t>(least_first_round, ranks_.size())};
    for (const PlannedTrial& trial : plan_.trials) record.values.emplace_back(trial.values);
    require_same(ranks_, to_string(record.identity), "the sweep");
    if (ranks_.leads()) folder_.emplace(request_, std::move(record), inputs());
    const double first_round =
        ranks_.largest(folder_ ? static_cast<double>(folder_->record().first_round) : 0);
    if (ranks_.any(!exists(request_.folder / sweep_files::record))) {
      throw Error(Code::ranks, fmt::format("not every rank sees `{}`", request_.folder.string()),
                  {}, "the ranks of a sweep need a folder that all their hosts share");
    }
    return static_cast<size_t>(first_round);
  }

  Paths inputs() const {
    Paths files = files_of(plan_.model);
    files.insert(source_.path);
    if (const StartingWeights start = starting_weights(plan_.model.document);
        !start.weights.empty())
      files.insert(start.weights);
    return files;
  }

  /// Ends the trials up to that one. False if any rank was told to stop.
  bool run_round(size_t end) {
    const MedianRule rule = rule_so_far();
    const size_t first = ended_.size();
    const auto rank_of = [&](size_t index) { return static_cast<int>(index % ranks_.size()); };
    std::map<size_t, EndedTrial> own;
    bool was_stopped = false;
    for (size_t index = first; index < end && !was_stopped; ++index) {
      if (rank_of(index) != ranks_.rank()) continue;
      const std::optional<EndedTrial> ended = end_trial(index, rule);
      was_stopped = !ended;
      if (ended) tell(own[index] = *ended, index);
    }
    if (ranks_.any(was_stopped)) return false;
    for (size_t index = first; index < end; ++index) {
      const std::string told = ranks_.from(rank_of(index), to_string(to_json(own[index])));
      ended_.push_back(ended_trial_from(parse_json({sweep_files::trial, told})));
      ended_.back().trial.values = plan_.trials[index].values;
      if (rank_of(index) != ranks_.rank()) tell(ended_.back(), index);
    }
    return true;
  }

  MedianRule rule_so_far() const {
    MedianRule rule;
    for (const auto& [trial, curve] : ended_) {
      if (request_.prunes && trial.score && !curve.points().empty())
        rule.add_completed(curve, signed_as_cost(*trial.score, plan_.metric));
    }
    return rule;
  }

  std::optional<EndedTrial> end_trial(size_t index, const MedianRule& rule) const {
    const TrainRequest training = training_into(trial_name(index));
    const std::filesystem::path file = training.folder / sweep_files::trial;
    if (exists(file)) return ended_trial_from(parse_json({file, read_file(file, max_json_bytes)}));
    if (request_.should_stop && request_.should_stop()) return std::nullopt;
    const PlannedTrial& planned = plan_.trials[index];
    ModelSource source = source_with(planned.values);
    if (refits(planned)) source.overrides.emplace_back("train.refit=false");
    std::optional<EndedTrial> ended =
        run_trial({source, planned, plan_.metric, rule}, training, {session_.threads});
    // A failure may be that of a full disk, so a sweep that resumes tries again.
    if (ended && ended->trial.state != Trial::State::failed) {
      ended->trial.values = planned.values;
      write_file(file, to_pretty_string(to_json(*ended)));
    }
    return ended;
  }

  static bool refits(const PlannedTrial& trial) { return trial.train["refit"] == Json(true); }

  ModelSource source_with(const SearchSpace::Point& values) const {
    ModelSource source = source_;
    for (const auto& more : {space_.assignments(values), plan_.overrides})
      source.overrides.insert(source.overrides.end(), more.begin(), more.end());
    return source;
  }

  TrainRequest training_into(const std::string& name) const {
    const auto on_progress = [this, name](TrainingProgress progress) {
      progress.part_name = progress.part_name.empty() ? name : name + " " + progress.part_name;
      if (request_.on_progress) request_.on_progress(progress);
    };
    return {.folder = request_.folder / name,
            .resume = true,
            .on_progress = on_progress,
            .should_stop = request_.should_stop};
  }

  void tell(const EndedTrial& ended, size_t index) const {
    if (request_.on_trial)
      request_.on_trial(ended.trial, plan_.metric, space_.assignments(plan_.trials[index].values));
  }

  SweepResult ranked() const {
    SweepResult result{.metric = plan_.metric,
                       .best = request_.folder / sweep_files::best,
                       .page = request_.folder / sweep_files::page,
                       .has_test_split = plan_.has_test_split};
    for (const Variation& variation : space_.variations()) result.paths.push_back(variation.path);
    for (const EndedTrial& ended : ended_) result.trials.push_back(ended.trial);
    std::ranges::stable_sort(result.trials, {}, [&](const Trial& trial) {
      return std::pair(trial.state, signed_as_cost(trial.score.value_or(0), plan_.metric));
    });
    const Trial& best = result.trials[0];
    if (best.state != Trial::State::completed) {
      throw Error(Code::run,
                  fmt::format("every trial has failed; {}: {}", best.name, best.failure));
    }
    result.best_assignments = space_.assignments(best.values);
    return result;
  }

  /// False if it was told to stop.
  bool keep_best(const SweepResult& result) {
    folder_->conclude(result.trials);
    const SearchSpace::Point& values = result.trials[0].values;
    if (refits(*std::ranges::find(plan_.trials, values, &PlannedTrial::values))) {
      session_.listener.note("training the best trial again, with its refit");
      const TrainRequest training = training_into(sweep_files::best);
      if (train_run(source_with(values), training, Session{session_.threads}).was_interrupted)
        return false;
    } else {
      folder_->copy_best();
    }
    write_page(result);
    return true;
  }

  /// The best run keeps the table of trials, so that any report of it tells how it was chosen.
  void write_page(const SweepResult& result) const {
    Json::List varied;
    for (const Variation& each : space_.variations()) {
      varied.emplace_back(Object{{"path", each.path},
                                 {"listed", each.listed},
                                 {"log", each.range && each.range->is_logarithmic}});
    }
    RunOutcome outcome = read_outcome(result.best);
    outcome.sections.set("sweep", Object{{"metric", result.metric},
                                         {"varied", std::move(varied)},
                                         {"trials", folder_->record().ranking}});
    write_outcome(result.best, outcome);
    std::vector<std::filesystem::path> runs = {result.best};
    for (const Trial& trial : std::span(result.trials).subspan(1)) {
      const std::filesystem::path run = request_.folder / trial.name;
      if (trial.state == Trial::State::completed && runs.size() < most_charted_trials &&
          exists(run))
        runs.push_back(run);
    }
    write_file(result.page, report_page(runs));
  }

  const ModelSource& source_;
  const SweepRequest& request_;
  const Session& session_;
  Ranks& ranks_;
  SearchSpace space_;
  SweepPlan plan_;
  std::optional<SweepFolder> folder_;  ///< Empty but on rank 0.
  std::vector<EndedTrial> ended_;      ///< Of whole rounds, in order.
};

}  // namespace

SweepResult sweep_model(const ModelSource& source, const SweepRequest& request,
                        const JobOptions& job) {
  SweepResult result;
  on_launched_ranks(
      job, [&](const Session& session) { result = SweepJob(source, request, session).run(); });
  return result;
}

}  // namespace dagweft
