#pragma once

#include <dagweft/backend/onednn/plan.hpp>

namespace dagweft::onednn {

/// Has each thread repeat the tiny tasks that lead from a sum over the batch back to the batch,
/// such as batch norm's statistics, and keep its own copy of their results. That takes one barrier
/// where one thread's doing them takes two. It leaves a plan alone if its stages are long.
Plan repeat_tiny_tasks(Plan plan);

}  // namespace dagweft::onednn
