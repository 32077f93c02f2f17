#pragma once

#include <dagweft/data/starter/starter.hpp>

namespace dagweft {

/// A forecaster of the request's target, for `horizon` steps of its `time`.
Starter forecast_starter(StarterRequest request, const std::string& name);

}  // namespace dagweft
