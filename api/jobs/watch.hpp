#pragma once

#include <dagweft/api/jobs/draw.hpp>

namespace dagweft {

/// Draws the model into the request's file, and again whenever it or a file of its blocks changes,
/// until `should_stop`. A model with a fault leaves the last sound one's drawing, and the
/// listener's `on_warning` gets the fault. An open page follows, through a script that stands
/// beside it for as long as this runs.
void watch_model(const ModelSource& source, const DrawRequest& request, const JobOptions& job,
                 const std::function<bool()>& should_stop);

}  // namespace dagweft
