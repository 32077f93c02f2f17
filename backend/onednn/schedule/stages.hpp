#pragma once

#include <vector>

#include <dagweft/backend/onednn/plan.hpp>

namespace dagweft::onednn {

/// Task `to` must run after task `from`.
struct Edge {
  size_t from;
  size_t to;
  bool needs_barrier;
};

struct Stages {
  std::vector<Edge> edges;
  std::vector<size_t> of;  ///< For each task.
  size_t count = 0;
  size_t setup_count = 0;
};

/// Puts a barrier only where one thread needs what another wrote, or overwrites what it reads.
Stages assign_stages(const Plan& plan);

}  // namespace dagweft::onednn
