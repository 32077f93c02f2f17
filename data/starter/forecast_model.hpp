#pragma once

#include <dagweft/data/starter/frequency.hpp>

namespace dagweft {

/// The settings of a forecaster that follow from its series.
struct ForecastPlan {
  Seasons seasons;
  int64_t length = 0;  ///< Of a window's past.
  double power = 1;    ///< That the values are raised to.
  Object calendar;     ///< Empty if the times have none.
  double validation = 0;
};

ForecastPlan plan_forecast(const SeriesGrid& grid);

/// `data` has the source and the format of the table.
Json forecast_model(const std::string& name, const SeriesGrid& grid, const ForecastPlan& plan,
                    Object data);

}  // namespace dagweft
