#include <dagweft/train/explain/importance.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/train/explain/permutation.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_shuffled_rows = 10'000;
/// If the effort does not allow this many rows for every feature, the features are screened first.
constexpr int64_t screened_below_rows = 200;
constexpr int64_t least_shuffled_rows = 30;
constexpr int64_t least_screened_rows = 16;
constexpr int64_t screening_repeats = 2;
constexpr int64_t least_finalists = 50;

bool has_classes(const Subject& subject, const std::string& target) {
  return !std::ranges::find(subject.quantities(), target, &PredictedQuantity::target)
              ->classes.empty();
}

ShuffledLosses shuffle_in(std::span<const SubjectOnData> parts, const Shuffling& shuffling,
                          int64_t rows) {
  ShuffledLosses losses;
  const int64_t share = std::max<int64_t>(rows / std::ssize(parts), 2);
  for (const auto& [subject, data] : parts) {
    add_shuffled_losses(subject, data,
                        draw_samples(data, subject.features(), share, shuffling.seed), shuffling,
                        losses);
  }
  return losses;
}

/// By how much the features move the rows' losses either way, which a few rows tell more surely
/// than the net rise. Each target has an equal say.
Sizes ranking_by_change(const ShuffledLosses& losses) {
  std::vector<double> changes;
  for (const auto& repeats : losses.shuffled) {
    double& change = changes.emplace_back();
    for (const std::vector<LossSum>& sums : repeats) {
      for (size_t target = 0; target < sums.size(); ++target)
        change += sums[target].change / std::max(losses.unshuffled[target].loss, 1e-30);
    }
  }
  return ranking_of(changes);
}

double error_of(const LossSum& sum, bool is_log_loss) {
  return is_log_loss ? sum.loss / sum.count : std::sqrt(sum.loss / sum.count);
}

/// The mean rise over the repeats, and its deviation, for each feature that was shuffled.
std::vector<Object> rises_of(const ShuffledLosses& losses, const Shuffling& shuffling,
                             const Subject& subject, size_t target) {
  const bool is_log_loss = has_classes(subject, targets_of(subject.quantities())[target]);
  const double before = error_of(losses.unshuffled[target], is_log_loss);
  std::vector<double> means;
  std::vector<double> deviations;
  for (const auto& repeats : losses.shuffled) {
    double sum = 0;
    double squares = 0;
    for (const std::vector<LossSum>& sums : repeats) {
      const double rise = error_of(sums[target], is_log_loss) - before;
      sum += rise;
      squares += rise * rise;
    }
    const double mean = means.emplace_back(sum / shuffling.repeats);
    deviations.push_back(std::sqrt(std::max(squares / shuffling.repeats - mean * mean, 0.0)));
  }
  std::vector<Object> rises;
  for (const size_t index : ranking_of(means)) {
    rises.push_back({{"column", subject.features().all[shuffling.features[index]].name},
                     {"importance", means[index]},
                     {"std", deviations[index]}});
  }
  return rises;
}

}  // namespace

int64_t rows_in(std::span<const SubjectOnData> parts) {
  int64_t rows = 0;
  for (const SubjectOnData& part : parts) rows += part.data.size();
  return rows;
}

Sizes ranking_of(const std::vector<double>& values) {
  Sizes order = axis_range(0, std::ssize(values));
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) {
    return std::isnan(values[index]) ? -INFINITY : values[index];
  });
  return order;
}

Object permutation_importance(std::span<const SubjectOnData> parts, const Effort& effort) {
  const Subject& subject = parts[0].subject;
  const int64_t count = std::ssize(subject.features().all);
  Shuffling screening{axis_range(0, count), screening_repeats, effort.seed};
  Shuffling finals{screening.features, effort.repeats, effort.seed};

  int64_t rows = effort.predictions / (count * effort.repeats + 1);
  const int64_t all_rows = rows_in(parts);
  ShuffledLosses screened;
  if (rows < std::min(screened_below_rows, all_rows) && count > 2 * least_finalists) {
    const int64_t half = effort.predictions / 2;
    screened = shuffle_in(parts, screening,
                          std::max(half / (count * screening_repeats), least_screened_rows));
    finals.features = ranking_by_change(screened);
    const int64_t finalists =
        std::clamp(half / (screened_below_rows * effort.repeats), least_finalists, count);
    finals.features.resize(finalists);
    rows = half / (finalists * effort.repeats);
  }
  rows = std::clamp(rows, least_shuffled_rows, most_shuffled_rows);
  const ShuffledLosses losses = shuffle_in(parts, finals, rows);

  Json::List targets;
  for (const std::string& name : targets_of(subject.quantities())) {
    const size_t target = targets.size();
    std::vector<Object> columns = rises_of(losses, finals, subject, target);
    if (screened.rows > 0) {
      std::set<std::string> measured;
      for (const Object& column : columns) measured.insert(column["column"].text());
      for (Object& column : rises_of(screened, screening, subject, target)) {
        column.set("rows", screened.rows);
        if (!measured.contains(column["column"].text())) columns.push_back(std::move(column));
      }
    }
    const bool is_log_loss = has_classes(subject, name);
    targets.emplace_back(Object{{"target", name},
                                {"metric", is_log_loss ? "log_loss" : "rmse"},
                                {"score", error_of(losses.unshuffled[target], is_log_loss)},
                                {"columns", columns}});
  }
  return {{"method", "permutation"},
          {"rows", losses.rows},
          {"all_rows", all_rows},
          {"repeats", effort.repeats},
          {"targets", std::move(targets)}};
}

}  // namespace dagweft
