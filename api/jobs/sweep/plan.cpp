#include <dagweft/api/jobs/sweep/plan.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/api/jobs/sweep/comparison.hpp>
#include <dagweft/api/jobs/training.hpp>

namespace dagweft {
namespace {

constexpr int64_t default_trials = 20;
constexpr int64_t largest_default_grid = 64;
constexpr int64_t max_trials = 10'000;
/// A range of few whole numbers runs out of new points.
constexpr int64_t draws_for_a_trial = 20;

/// Equal for two models if one only spells out what the other leaves to the defaults of `train`.
std::string spelt_with_defaults(Document document, const Network& network) {
  document.root.object().set("train", network.train);
  return to_string(document.root);
}

class SweepPlanner {
 public:
  SweepPlanner(const ModelSource& source, const SearchSpace& space, const Session& session)
      : space_(space),
        plan_{.model = open_for_training(source, {})},
        written_(checked_for_training(plan_.model.document, session.listener)),
        comparison_(written_, plan_.model.document.directory, session),
        spelt_as_written_(spelt_with_defaults(plan_.model.document, written_)) {}

  SweepPlan plan(int64_t count, const std::string& metric) {
    const int64_t grid = space_.grid_size();
    const bool takes_grid = grid > 0 && (count == 0 ? grid <= largest_default_grid : count >= grid);
    const int64_t wanted = takes_grid ? grid + 1 : (count > 0 ? count : default_trials);
    const int64_t draws = grid > 0 ? grid : draws_for_a_trial * wanted;
    plan_.trials.push_back({.train = written_.train});
    for (int64_t index = 0;
         index < draws && std::ssize(plan_.trials) < std::max<int64_t>(2, wanted); ++index) {
      add(space_.point(index));
    }
    // A fault that all points share is in a path, or in the kind of its values.
    if (!has_sound_point_) throw Error(first_fault_);
    // What was asked for comes before the model as written.
    if (count > 0 && std::ssize(plan_.trials) > count) plan_.trials.erase(plan_.trials.begin());

    std::tie(plan_.metric, plan_.overrides) = comparison_.choose_metric(metric);
    plan_.data_fingerprint = comparison_.data_fingerprint();
    plan_.has_test_split = has_test_split(written_.data);
    return std::move(plan_);
  }

 private:
  void add(const SearchSpace::Point& point) {
    if (!seen_.insert(point).second) return;
    const std::vector<std::string> assignments = space_.assignments(point);
    Document document = plan_.model.document;
    Network network;
    try {
      for (const std::string& assignment : assignments) apply_override(document, assignment);
      network = checked_for_training(document, {});
    } catch (const Error& error) {
      if (first_fault_.empty()) first_fault_ = error.diagnostics();
      plan_.trials.push_back({.values = point, .fault = error.diagnostics()[0].message});
      return;
    }
    has_sound_point_ = true;
    if (spelt_with_defaults(document, network) == spelt_as_written_) {
      plan_.trials[0].values = point;
      return;
    }
    comparison_.admit(network, fmt::format("{}", fmt::join(assignments, " ")));
    plan_.trials.push_back({point, network.train});
  }

  const SearchSpace& space_;
  SweepPlan plan_;
  Network written_;
  Comparison comparison_;
  std::string spelt_as_written_;
  std::set<SearchSpace::Point> seen_;
  bool has_sound_point_ = false;
  Diagnostics first_fault_;
};

}  // namespace

SweepPlan plan_sweep(const ModelSource& source, const SearchSpace& space, int64_t count,
                     const std::string& metric, const Session& session) {
  if (count > max_trials)
    throw UsageError(fmt::format("a sweep has at most {} trials", max_trials));
  return SweepPlanner(source, space, session).plan(count, metric);
}

}  // namespace dagweft
