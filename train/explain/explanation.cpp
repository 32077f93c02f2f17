#include <dagweft/train/explain/explanation.hpp>

#include <algorithm>
#include <deque>

#include <dagweft/train/explain/attribution_summary.hpp>
#include <dagweft/train/explain/permutation.hpp>
#include <dagweft/train/explain/typical_row.hpp>

namespace dagweft {
namespace {

// The effort follows from counts and not from a clock, so that the result repeats.
constexpr double most_flops = 2e11;
constexpr double most_predictions = 2e6;

/// A step of training costs about three predictions a row.
constexpr int64_t trained_rows_per_prediction = 20;
constexpr int64_t brief_repeats = 2;
constexpr int64_t least_brief_rows = 30;
/// With fewer, compiling a program would be most of the cost.
constexpr int64_t least_brief_predictions = 1000;
/// Attributions need a program of their own, which only a longer training makes up for.
constexpr int64_t least_predictions_to_plot = 400 * attribution_cost;

class Subjects {
 public:
  explicit Subjects(std::span<const ModelOnData> parts) {
    for (const auto& [model, data] : parts)
      all_.push_back({owned_.emplace_back(model, data), data});
  }

  std::span<const SubjectOnData> all() const { return all_; }
  const SubjectOnData& first() const { return all_[0]; }
  const Features& features() const { return first().subject.features(); }
  bool can_shuffle() const {
    return std::ranges::all_of(all_, [](const SubjectOnData& part) {
      return part.data.size() > 1 && has_labels(part.subject, part.data);
    });
  }
  int64_t affordable_predictions() const {
    return static_cast<int64_t>(
        std::min(most_flops / first().subject.flops_per_row(), most_predictions));
  }

 private:
  std::deque<Subject> owned_;
  std::vector<SubjectOnData> all_;
};

}  // namespace

Object explain_features(std::span<const ModelOnData> parts, const FindBaseline& baseline,
                        uint64_t seed, bool plots) {
  const Subjects subjects(parts);
  const Effort effort{.predictions = subjects.affordable_predictions(), .seed = seed};
  const Json typical = plots || !subjects.can_shuffle() ? baseline(subjects.features()) : Json();
  Object explanation = subjects.can_shuffle()
                           ? permutation_importance(subjects.all(), effort)
                           : attribution_importance(subjects.all(), typical, effort);
  if (plots) explanation.set("sample", attribution_sample(subjects.first(), typical, effort));
  return explanation;
}

Json explain_briefly(LoadedModel& loaded, const Splits& splits, const FitResult& result) try {
  // The other ranks have shared the training, but would wait for this.
  const int64_t trained_rows = result.step * loaded.settings()["accumulate"].integer() *
                               std::min(loaded.batch_size(), splits.train.size()) /
                               loaded.ranks().size();
  int64_t predictions = trained_rows / trained_rows_per_prediction;
  if (!splits.validation || result.ending == Ending::interrupted ||
      predictions < least_brief_predictions)
    return {};
  const Subjects subjects(std::array{ModelOnData{loaded, *splits.validation}});
  predictions = std::min(predictions, subjects.affordable_predictions());
  const int64_t least = least_brief_rows * brief_repeats * std::ssize(subjects.features().all);
  if (predictions < least || !subjects.can_shuffle()) return {};
  const bool plots = predictions >= 2 * std::max(least, least_predictions_to_plot) &&
                     subjects.first().subject.quantities().size() == 1;
  if (plots) predictions /= 2;
  Object explanation = permutation_importance(subjects.all(), {predictions, brief_repeats});
  if (plots) {
    const Json typical = typical_row(subjects.features(), splits.train);
    explanation.set("sample", attribution_sample(subjects.first(), typical, {predictions}));
  }
  explanation.set("split", "validation");
  explanation.set("is_brief", true);
  return explanation;
} catch (const Error&) {
  return {};  // Explaining the model gives the reason.
}

}  // namespace dagweft
