#pragma once

#include <dagweft/backend/onednn/schedule/schedule.hpp>

namespace dagweft::onednn {

/// The plan's schedule, in as many rounds as keep the lanes' own memory within `Tuning::round_mb`.
Schedule schedule_in_rounds(const Plan& plan);

}  // namespace dagweft::onednn
