#include <dagweft/train/explain/attribution_summary.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/train/explain/attributions.hpp>
#include <dagweft/train/explain/permutation.hpp>

namespace dagweft {
namespace {

constexpr int64_t least_attributed_rows = 30;
constexpr int64_t most_attributed_rows = 2000;
constexpr int64_t most_plotted_rows = 200;
constexpr size_t most_plotted_features = 10;

/// Some rows in memory, with their attributions.
struct AttributedRows {
  AttributedRows(const SubjectOnData& part, const Json& baseline, const Effort& effort,
                 int64_t most)
      : rows(part.subject.features(), part.data,
             draw_samples(part.data, part.subject.features(),
                          std::clamp(effort.predictions / attribution_cost /
                                         std::ssize(part.subject.quantities()),
                                     least_attributed_rows, most),
                          effort.seed)) {
    Attributor(part.subject, baseline).attribute(rows.as_they_are(), [&](const Attribution& one) {
      attributions[one.quantity->target].push_back(one);
    });
  }

  std::vector<double> mean_sizes(const std::string& target) const {
    const std::vector<Attribution>& all = attributions.at(target);
    std::vector<double> means(all[0].values.size());
    for (const Attribution& one : all) {
      for (size_t feature = 0; feature < means.size(); ++feature)
        means[feature] += std::abs(one.values[feature]) / std::ssize(all);
    }
    return means;
  }

  HeldRows rows;
  std::map<std::string, std::vector<Attribution>> attributions;  ///< By target.
};

/// For each row, the share of rows in which the feature is lower; of a window, its mean. Null for
/// a category.
Json ranks_of(const HeldRows& rows, const Features& features, size_t feature) {
  if (features.all[feature].is_category) return {};
  const auto is_in = [&](const FeatureInput& one) {
    return std::ranges::count(one.owners, feature);
  };
  const auto input = std::ranges::find_if(features.inputs, is_in);
  const int64_t place = std::ranges::find(input->owners, feature) - input->owners.begin();
  std::vector<double> values(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) {
    for (int64_t step = 0; step < input->width / input->places(); ++step)
      values[row] +=
          rows.value(input - features.inputs.begin(), row, input->element_at(step, place));
  }
  Json::List ranks;
  for (const double value : values) {
    const auto lower = std::ranges::count_if(values, [&](double other) { return other < value; });
    const auto higher = std::ranges::count_if(values, [&](double other) { return other > value; });
    ranks.emplace_back(lower + higher == 0 ? 0.5
                                           : std::round(100.0 * lower / (lower + higher)) / 100);
  }
  return ranks;
}

}  // namespace

Object attribution_importance(std::span<const SubjectOnData> parts, const Json& baseline,
                              const Effort& effort) {
  // One part's rows are as good a sample as any.
  const SubjectOnData& part = parts[0];
  const AttributedRows attributed(part, baseline, effort, most_attributed_rows);
  Json::List targets;
  for (const std::string& name : targets_of(part.subject.quantities())) {
    const std::vector<double> means = attributed.mean_sizes(name);
    Json::List columns;
    for (const size_t feature : ranking_of(means)) {
      columns.emplace_back(Object{{"column", part.subject.features().all[feature].name},
                                  {"importance", means[feature]}});
    }
    targets.emplace_back(Object{{"target", name}, {"columns", std::move(columns)}});
  }
  return {{"method", "attribution"},
          {"rows", attributed.rows.size()},
          {"all_rows", rows_in(parts)},
          {"targets", std::move(targets)}};
}

Object attribution_sample(const SubjectOnData& part, const Json& baseline, const Effort& effort) {
  const Features& features = part.subject.features();
  const AttributedRows attributed(part, baseline, effort, most_plotted_rows);
  Json::List plots;
  for (const std::string& target : targets_of(part.subject.quantities())) {
    const std::vector<Attribution>& all = attributed.attributions.at(target);
    const Attribution& first = all[0];
    Json::List columns;
    for (const size_t feature : ranking_of(attributed.mean_sizes(target))) {
      std::vector<double> values;
      for (const Attribution& one : all) {
        if (one.quantity == first.quantity) values.push_back(one.values[feature]);
      }
      columns.emplace_back(Object{{"column", features.all[feature].name},
                                  {"attributions", values},
                                  {"ranks", ranks_of(attributed.rows, features, feature)}});
      if (columns.size() == most_plotted_features) break;
    }
    const bool is_fixed = first.quantity->classes.size() <= 2;
    plots.emplace_back(
        Object{{"target", target},
               {"output", is_fixed ? Json(first.quantity->heading(first.explained)) : Json()},
               {"baseline", is_fixed ? Json(first.baseline) : Json()},
               {"columns", std::move(columns)}});
  }
  return {{"rows", attributed.rows.size()}, {"targets", std::move(plots)}};
}

}  // namespace dagweft
