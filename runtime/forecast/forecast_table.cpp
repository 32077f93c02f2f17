#include <dagweft/runtime/forecast/forecast_table.hpp>

#include <array>
#include <ostream>

#include <dagweft/runtime/predict/columns.hpp>

namespace dagweft {
namespace {

std::string forecast_headings(const Dataset& data, bool has_bounds) {
  const SeriesGrid& grid = *data.grid();
  const std::string& name = grid.value_column.name;
  std::string line;
  for (const std::string& column : grid.group_columns) line += csv_cell(column) + ',';
  line += csv_cell(grid.time_column) + ',' + csv_cell(name);
  if (has_bounds) line += ',' + csv_cell(name + ".lower") + ',' + csv_cell(name + ".upper");
  return data.has_unanswerable() ? line + ",note" : line;
}

}  // namespace

void write_forecasts(LoadedModel& loaded, const Dataset& data, std::optional<double> level,
                     std::ostream& out) {
  Forecaster forecaster(loaded);
  const ForecastIntervals intervals(loaded, *data.grid(), level);
  const bool has_bounds = intervals.exist();
  out << forecast_headings(data, has_bounds) << '\n';
  forecaster.forecast(data, [&](int64_t sample, const ForecastWindow& window,
                                std::span<const StepForecast> steps) {
    std::string name;
    for (const std::string& cell : window.series.name) name += csv_cell(cell) + ',';
    const std::string_view lack = data.why_unanswerable(sample);
    for (int64_t place = window.origin; const StepForecast& own : steps) {
      const StepForecast step = intervals(own);
      std::string line = name + csv_cell(data.grid()->time_text(window.series.time_at(place++)));
      const std::array numbers = {step.value, step.lower, step.upper};
      for (const double number : std::span(numbers).first(has_bounds ? 3 : 1)) {
        lack.empty() ? append_csv_number(line, static_cast<float>(number)) : line.push_back(',');
      }
      if (data.has_unanswerable()) line += ',' + csv_cell(lack);
      out << line << '\n';
    }
  });
}

}  // namespace dagweft
