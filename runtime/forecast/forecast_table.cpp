#include <dagweft/runtime/forecast/forecast_table.hpp>

#include <algorithm>
#include <array>

namespace dagweft {
namespace {

std::vector<std::string> forecast_headings(const Dataset& data, bool has_bounds) {
  const SeriesGrid& grid = *data.grid();
  const std::string& name = grid.value_column.name;
  std::vector<std::string> headings = grid.group_columns;
  headings.insert(headings.end(), {grid.time_column, name});
  if (has_bounds) headings.insert(headings.end(), {name + ".lower", name + ".upper"});
  if (data.has_unanswerable()) headings.emplace_back("note");
  return headings;
}

}  // namespace

void write_forecasts(const LoadedModel& loaded, Forecaster& forecaster, const Dataset& data,
                     std::optional<double> level, TableWriter& out) {
  for (const std::string& id : data.id_headings()) {
    if (id == data.grid()->time_column || std::ranges::count(data.grid()->group_columns, id) > 0)
      continue;
    throw Error(Code::usage, "the future has no rows, so it has no `" + id + "` to carry through",
                {}, "each forecast is named by its series and its time");
  }
  const ForecastIntervals intervals(loaded, *data.grid(), level);
  const bool has_bounds = intervals.exist();
  out.start(forecast_headings(data, has_bounds));
  forecaster.forecast(
      data, [&](int64_t sample, const ForecastWindow& window, std::span<const StepForecast> steps) {
        const std::string_view lack = data.why_unanswerable(sample);
        for (int64_t place = window.origin; const StepForecast& own : steps) {
          const StepForecast step = intervals(own);
          for (const std::string& cell : window.series.name) out.add_text(cell);
          out.add_text(data.grid()->time_text(window.series.time_at(place++)));
          const std::array numbers = {step.value, step.lower, step.upper};
          for (const double number : std::span(numbers).first(has_bounds ? 3 : 1)) {
            lack.empty() ? out.add_number(static_cast<float>(number)) : out.add_empty();
          }
          if (data.has_unanswerable()) out.add_text(lack);
          out.end_row();
        }
      });
}

}  // namespace dagweft
