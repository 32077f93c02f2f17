#pragma once

#include <dagweft/data/starter/plan.hpp>

namespace dagweft {

/// Where the latest rows are held out and the table spans about a year, a model cannot tell the
/// trend from the season, and would take its last weeks for all the future. This leaves it the
/// place in the week and the day, and takes out the features that only tell the time.
void drop_confounded_time(DataTable& table, const Json& format, TablePlan& plan);

}  // namespace dagweft
