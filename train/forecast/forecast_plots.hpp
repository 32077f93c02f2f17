#pragma once

#include <dagweft/train/metrics/observation.hpp>

namespace dagweft {

/// For the report: the figures of all the parts, and the last part's latest forecasts of a few
/// series. docs/forecasting.md describes the result.
Json assess_forecasts(std::span<const ModelOnData> parts);

}  // namespace dagweft
