#include <dagweft/train/report/assessment.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <dagweft/runtime/calibration/intervals.hpp>
#include <dagweft/train/forecast/forecast_plots.hpp>
#include <dagweft/train/metrics/catalogue.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_assessed_classes = 100;
constexpr int64_t most_plotted_points = 1000;
constexpr int64_t trained_rows_per_assessed = 10;

/// Keeps an even sample of a regression's values, in the target's own units.
class PointSample {
 public:
  PointSample(int64_t columns, int64_t values, std::optional<Intervals> intervals)
      : columns_(columns),
        stride_((values + most_plotted_points - 1) / most_plotted_points),
        intervals_(std::move(intervals)) {
    // Otherwise some columns would never be sampled.
    while (std::gcd(stride_, columns) > 1) ++stride_;
  }

  void add(const std::vector<double>& predicted, const std::vector<double>& actual) {
    for (; next_ < std::ssize(actual); next_ += stride_) {
      if (std::isnan(actual[next_])) continue;
      points_.emplace_back(std::vector{actual[next_], predicted[next_]});
      point_columns_.push_back(next_ % columns_);
      if (!intervals_) continue;
      const auto [lower, upper] = intervals_->around(predicted[next_], next_ % columns_);
      bounds_.emplace_back(std::vector{lower, upper});
    }
    next_ -= std::ssize(actual);
  }

  void describe(Object& head) const {
    head.set("points", points_);
    if (columns_ > 1) head.set("point_columns", point_columns_);
    if (intervals_) head.set("bounds", bounds_);
  }

 private:
  int64_t columns_;
  int64_t stride_;
  int64_t next_ = 0;
  std::optional<Intervals> intervals_;
  Json::List points_;
  Sizes point_columns_;
  Json::List bounds_;
};

/// One head, over all the parts.
class HeadAssessment {
 public:
  HeadAssessment(const ModelOnData& first, size_t index, int64_t rows)
      : index_(index), options_{Detail::full, first.data.varying()} {
    const Network& network = first.model.network();
    const std::vector<Head> heads = find_heads(network);
    const Head& head = heads[index];
    measures_ = choose_measures(network, heads, Detail::full);
    std::erase_if(measures_, [&](const Measure& measure) { return measure.head != index; });
    Json::List names;
    for (const FittedColumn& column : first.model.fitted()[head.target_input].columns)
      names.emplace_back(column.name);
    description_ = {{"name", head.name}, {"target", head.target_input}, {"columns", names}};
    if (head.task != Task::regression) return;
    const int64_t columns = width_of(network.graph, head, options_.ragged);
    points_.emplace(columns, width_of(network.graph, head) * rows,
                    Intervals::if_any(first.model.calibration()[head.name], columns, {}));
  }

  Observer observer(const LoadedModel& model) {
    const Network& network = model.network();
    const Head head = find_heads(network)[index_];
    MetricAccumulator& accumulator = *accumulators_.emplace_back(make_accumulator(
        {network, head, model.fitted(), model.calibration(), options_}, index_, measures_));
    Scaling scaling;
    if (points_)
      scaling = units_of_step(network.graph, head, model.fitted(), options_.ragged).scaling;
    return {index_, std::bind_front(&MetricAccumulator::taps, &accumulator),
            [this, &accumulator, scaling](const Program& program, size_t first) {
              accumulator.add(program, first);
              if (!points_) return;
              points_->add(scaling.undone(output_as<float>(program, first)),
                           scaling.undone(output_as<float>(program, first + 1)));
            }};
  }

  Object finish() {
    MetricAccumulator& total = *accumulators_[0];
    for (const auto& other : std::span(accumulators_).subspan(1)) total.absorb(*other);
    Object figures;
    for (const Measure& measure : measures_) {
      Object& place = measure.metric == "confusion_matrix" ? description_ : figures;
      place.set(measure.metric, total.value(measure.metric));
    }
    description_.set("figures", std::move(figures));
    for (const Object& facts : {total.context(), total.curves()}) {
      for (const Member& fact : facts) description_.set(fact.key, fact.value);
    }
    if (points_) points_->describe(description_);
    return description_;
  }

 private:
  size_t index_;
  MeterOptions options_;
  std::vector<Measure> measures_;
  Object description_;
  std::vector<std::unique_ptr<MetricAccumulator>> accumulators_;  ///< By part.
  std::optional<PointSample> points_;
};

}  // namespace

Json assess(std::span<const ModelOnData> parts, std::string_view split, int64_t most_rows) {
  const int64_t split_rows = rows_of(parts);
  if (parts[0].data.grid()) {
    return Object{{"split", split},
                  {"rows", split_rows},
                  {"split_rows", split_rows},
                  {"heads", Json::List()},
                  {"forecasts", assess_forecasts(parts)}};
  }
  const int64_t wanted = std::min(most_rows, split_rows);
  const Network& network = parts[0].model.network();
  std::vector<HeadAssessment> assessed;
  for (size_t index = 0; const Head& head : find_heads(network)) {
    if (head.task == Task::regression || width_of(network.graph, head) <= most_assessed_classes)
      assessed.emplace_back(parts[0], index, wanted);
    ++index;
  }
  if (assessed.empty()) return {};

  const double share = static_cast<double>(wanted) / static_cast<double>(split_rows);
  int64_t rows = 0;
  for (const ModelOnData& part : parts) {
    std::vector<Observer> observers;
    observers.reserve(assessed.size());
    for (HeadAssessment& head : assessed) observers.push_back(head.observer(part.model));
    rows += observe(part, share, observers);
  }
  Json::List heads;
  for (HeadAssessment& head : assessed) heads.emplace_back(head.finish());
  return Object{
      {"split", split}, {"rows", rows}, {"split_rows", split_rows}, {"heads", std::move(heads)}};
}

Json assess(LoadedModel& loaded, const Splits& splits, int64_t steps) {
  const ModelOnData part{loaded, splits.validation ? *splits.validation : splits.train};
  const int64_t batches = steps * loaded.settings()["accumulate"].integer();
  return assess({&part, 1}, splits.validation ? "validation" : "training",
                std::max<int64_t>(batches / trained_rows_per_assessed, 1) * loaded.batch_size());
}

Json assess(LoadedModel& loaded, const Splits& splits, const FitResult& result) {
  if (result.ending != Ending::interrupted) return assess(loaded, splits, result.step);
  const auto brief = static_cast<int64_t>(result.steps_per_second * trained_rows_per_assessed);
  return assess(loaded, splits, std::min(result.step, brief));
}

}  // namespace dagweft
