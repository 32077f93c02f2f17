#pragma once

#include <iosfwd>

#include <dagweft/runtime/forecast/forecaster.hpp>

namespace dagweft {

/// As CSV, with a line for each future step of each series.
void write_forecasts(LoadedModel& loaded, const Dataset& data, std::optional<double> level,
                     std::ostream& out);

}  // namespace dagweft
