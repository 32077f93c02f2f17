#include <dagweft/api/jobs/sweep/trial_run.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include <dagweft/api/mean_of_copies.hpp>
#include <dagweft/support/field.hpp>
#include <dagweft/support/memory.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/run/parts.hpp>

namespace dagweft {
namespace {

constexpr std::array<std::string_view, 3> trial_states = {"completed", "stopped", "failed"};

/// Follows a trial's epochs until the rule stops it. With folds, those of the first one decide.
class TrialWatch {
 public:
  TrialWatch(const TrialSetup& setup, const std::filesystem::path& run)
      : setup_(setup),
        watched_(folds_of(setup.planned.train) > 0 ? part_folder(run, copy_name(1)) : run) {}

  bool has_lost() const { return has_lost_; }
  const LearningCurve& curve() const { return curve_; }
  int64_t epochs() const { return epochs_; }

  void add(const Object& record) {
    if (has_lost_ || record.find("part")) return;
    ++epochs_;
    curve_.add(record, setup_.metric, setup_.planned.train);
    has_lost_ = setup_.rule.stops(curve_);
  }

  /// Takes in the epochs from before a kill, which decide as they would have without it.
  void catch_up() {
    if (std::exchange(has_caught_up_, true)) return;
    const Records records = read_records(watched_);
    for (int64_t epoch = 0; epoch < std::ssize(records); ++epoch) add(records[epoch]);
  }

 private:
  const TrialSetup& setup_;
  std::filesystem::path watched_;
  LearningCurve curve_;
  int64_t epochs_ = 0;
  bool has_lost_ = false;
  bool has_caught_up_ = false;
};

std::optional<EndedTrial> train_watched(const TrialSetup& setup, const TrainRequest& given,
                                        const Session& session, Trial trial) {
  TrialWatch watch(setup, given.folder);
  TrainRequest request = given;
  request.on_progress = [&](const TrainingProgress& progress) {
    watch.catch_up();
    if (given.on_progress) given.on_progress(progress);
  };
  request.on_epoch = [&](const Object& record) { watch.add(record); };
  request.should_stop = [&] {
    return watch.has_lost() || (given.should_stop && given.should_stop());
  };
  const TrainResult result = train_run(setup.source, request, session);
  if (result.was_interrupted && !watch.has_lost()) return std::nullopt;
  watch.catch_up();

  // Other folds may or may not have ended by the time that the first has lost.
  if (result.was_interrupted || (watch.has_lost() && result.folds > 0)) {
    trial.state = Trial::State::stopped;
    trial.score = signed_as_cost(watch.curve().points().back().cost, setup.metric);
    trial.epochs = watch.epochs();
    return EndedTrial{trial};
  }
  const Json& score = result.kept_record[setup.metric];
  if (!score.is_number() || !std::isfinite(score.number()) || watch.curve().points().empty())
    throw Error(fmt::format("its `{}` is not a finite number", setup.metric));
  trial.state = Trial::State::completed;
  trial.score = score.number();
  trial.epochs = result.epochs;
  return EndedTrial{trial, watch.curve()};
}

Fields ended_trial_fields() {
  return {Field::text("name", "").required(),
          Field::any("values", ""),
          Field::text("state", "").one_of({trial_states.begin(), trial_states.end()}).required(),
          Field::number("score", ""),
          Field::integer("epochs", "").required(),
          Field::text("failure", "").defaults_to(""),
          Field::numbers("curve", "")};
}

}  // namespace

std::string_view to_string(Trial::State state) { return trial_states[static_cast<size_t>(state)]; }

Object to_json(const Trial& trial) {
  Object json = {{"name", trial.name},
                 {"values", trial.values},
                 {"state", to_string(trial.state)},
                 {"epochs", trial.epochs}};
  if (trial.score) json.set("score", *trial.score);
  if (!trial.failure.empty()) json.set("failure", trial.failure);
  return json;
}

Json to_json(const EndedTrial& ended) {
  Object json = to_json(ended.trial);
  Json::List curve;
  for (const auto [share, cost] : ended.curve.points()) curve.insert(curve.end(), {share, cost});
  if (!curve.empty()) json.set("curve", std::move(curve));
  return json;
}

EndedTrial ended_trial_from(const Json& json) {
  Diagnostics faults;
  const Object read = read_fields(json, ended_trial_fields(), "a trial", faults);
  if (has_errors(faults)) throw Error(classified(std::move(faults), Code::run));
  Trial trial{.name = read["name"].text(),
              .state = static_cast<Trial::State>(
                  std::ranges::find(trial_states, read["state"].text()) - trial_states.begin()),
              .epochs = read["epochs"].integer(),
              .failure = read["failure"].text()};
  if (read["score"].is_number()) trial.score = read["score"].number();
  const std::vector<double> numbers =
      read["curve"].is_list() ? read["curve"].numbers() : std::vector<double>();
  std::vector<LearningCurve::Point> points;
  for (size_t at = 0; at + 1 < numbers.size(); at += 2)
    points.push_back({numbers[at], numbers[at + 1]});
  return {trial, LearningCurve(std::move(points))};
}

std::optional<EndedTrial> run_trial(const TrialSetup& setup, TrainRequest request,
                                    const Session& session) {
  Trial trial{.name = request.folder.filename(), .failure = setup.planned.fault};
  request.resume = true;
  try {
    if (trial.failure.empty()) return train_watched(setup, request, session, trial);
  } catch (const Error& error) {
    trial.failure = error.diagnostics()[0].message;
  } catch (const std::bad_alloc&) {
    trial.failure = out_of_memory_message();
  }
  return EndedTrial{trial};
}

}  // namespace dagweft
