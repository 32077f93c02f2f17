#include <dagweft/train/breakdown.hpp>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include <dagweft/train/evaluator.hpp>

namespace dagweft {
namespace {

bool is_setting(std::string_view key) {
  const std::string_view name = key.substr(key.rfind('.') + 1);
  return name == "interval" || name == "threshold" || name == "temperature" || name == "season";
}

/// A figure that some fold lacks has no spread. The deviation is NumPy's, which divides by K.
void add_spread(const Json::List& folds, Object& breakdown) {
  Object deviations;
  Object least;
  Object most;
  for (const Member& figure : folds[0].object()) {
    std::vector<Json> values;
    for (const Json& fold : folds) values.push_back(fold[figure.key]);
    if (!std::ranges::all_of(values, &Json::is_number)) continue;
    const std::vector<double> numbers = Json(values).numbers();
    const auto count = static_cast<double>(numbers.size());
    const double mean = std::reduce(numbers.begin(), numbers.end()) / count;
    double squares = 0;
    for (const double number : numbers) squares += (number - mean) * (number - mean);
    if (figure.key != "rows") deviations.set(figure.key, std::sqrt(squares / count));
    least.set(figure.key, *std::ranges::min_element(values, {}, &Json::number));
    most.set(figure.key, *std::ranges::max_element(values, {}, &Json::number));
  }
  breakdown.set("fold_std", std::move(deviations));
  breakdown.set("fold_min", std::move(least));
  breakdown.set("fold_max", std::move(most));
}

void add_ids(std::span<const ModelOnData> parts, bool are_new, std::optional<double> interval,
             Object& breakdown) {
  std::deque<Dataset> rows;
  std::vector<ModelOnData> chosen;
  for (const ModelOnData& part : parts) {
    if (std::optional<Dataset> some = part.data.with_unseen_ids(are_new))
      chosen.push_back({part.model, rows.emplace_back(std::move(*some))});
  }
  if (chosen.empty()) return;
  breakdown.set("id_column", parts[0].model.network().data["split"]["unseen"]);
  breakdown.set(are_new ? "new_ids" : "known_ids", plain_figures(chosen, interval));
}

}  // namespace

Object plain_figures(std::span<const ModelOnData> parts, std::optional<double> interval) {
  Object figures = {{"rows", rows_of(parts)}};
  for (const Member& figure : evaluate_together(parts, interval)) {
    if ((figure.value.is_number() || figure.value.is_null()) && !is_setting(figure.key))
      figures.set(figure.key, figure.value);
  }
  return figures;
}

Object breakdown_of(std::span<const ModelOnData> parts, std::optional<double> interval) {
  Object breakdown;
  if (parts.size() > 1) {
    Json::List folds;
    for (const ModelOnData& part : parts) folds.emplace_back(plain_figures({&part, 1}, interval));
    breakdown.set("folds", folds);
    add_spread(folds, breakdown);
  }
  for (const bool are_new : {true, false}) add_ids(parts, are_new, interval, breakdown);
  return breakdown;
}

}  // namespace dagweft
