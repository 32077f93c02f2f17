#pragma once

#include <dagweft/runtime/forecast/forecaster.hpp>
#include <dagweft/runtime/predict/table_writer.hpp>

namespace dagweft {

/// A row for each future step of each series.
void write_forecasts(const LoadedModel& loaded, Forecaster& forecaster, const Dataset& data,
                     std::optional<double> level, TableWriter& out);

}  // namespace dagweft
