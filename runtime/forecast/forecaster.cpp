#include <dagweft/runtime/forecast/forecaster.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/runtime/calibration/intervals.hpp>

namespace dagweft {

bool is_forecaster(const Network& network) { return network.data["window"]["every"].is_object(); }

double StepForecast::score(double actual) const {
  // A bound that has met the value, as both do at 0, can be widened only in name.
  constexpr double out_of_reach = 1e6;
  if (actual == value) return 0;
  const double reach = actual < value ? value - lower : upper - value;
  return reach > 0 ? std::min(std::abs(actual - value) / reach, out_of_reach) : out_of_reach;
}

ForecastIntervals::ForecastIntervals(const LoadedModel& loaded, const SeriesGrid& grid,
                                     std::optional<double> level)
    : exist_(loaded.network().graph.outputs.size() > 1), level_(level.value_or(default_interval)) {
  const HeadCalibration& head = loaded.calibration()[forecast_head];
  const bool is_calibrated = !head.columns.empty() && reaches_level(head.columns[0].errors, level_);
  if (!is_calibrated && level_ == default_interval && (exist_ || !level)) return;
  // The scores are errors in units of the bounds, so an interval around 0 ends at the factor.
  factor_ = Intervals(head, 1, level_).around(0, 0).upper;
  exist_ = true;
  if (!grid.has_negatives) lowest_ = head.columns[0].range.lowest;
}

StepForecast ForecastIntervals::operator()(const StepForecast& step) const {
  const auto [value, lower, upper] = step;
  return {value, std::max(value - factor_ * std::max(value - lower, 0.0), std::min(lowest_, value)),
          value + factor_ * std::max(upper - value, 0.0)};
}

Forecaster::Forecaster(LoadedModel& loaded) : predictor_(loaded) {
  const Network& network = loaded.network();
  const int64_t horizon = network.data["window"]["horizon"].integer();
  const std::vector<Output>& outputs = network.graph.outputs;
  const auto has_each_step = [&](const Output& output) {
    const TensorType& type = network.graph.type(output.value);
    return type.dtype == DType::float32 && type.elements() == type.shape[0].size * horizon;
  };
  if ((outputs.size() == 1 || has_bounds()) && std::ranges::all_of(outputs, has_each_step)) return;
  throw Error(Code::unsuited_model,
              fmt::format("a forecaster's `outputs` must be its forecast, or that and a lower and "
                          "an upper bound, each float32 [batch, {}]",
                          horizon),
              network.data["window"]["every"].span);
}

void Forecaster::forecast(const Dataset& data, const Visit& visit) {
  const SeriesGrid& grid = *data.grid();
  std::vector<StepForecast> steps(grid.horizon);
  predictor_.predict(data, [&](const Batch& batch, const std::vector<OutputRows>& outputs) {
    for (int64_t at = 0; const int64_t sample : batch.samples) {
      for (StepForecast& step : steps) {
        const double value = outputs[0].values.at(at);
        step = {value, value - 1, value + 1};
        if (has_bounds()) step = {value, outputs[1].values.at(at), outputs[2].values.at(at)};
        ++at;
      }
      visit(sample, grid.window(data.row(sample)), steps);
    }
  });
}

}  // namespace dagweft
