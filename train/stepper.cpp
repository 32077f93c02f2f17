#include <dagweft/train/stepper.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {

std::set<std::string> variables_changed_by(const Graph& step) {
  std::set<std::string> names;
  for (const Update& update : step.updates) names.insert(step.producer(update.variable).name());
  return names;
}

Stepper::Stepper(LoadedModel& loaded, DimensionNames ragged, NodePaths fed)
    : loaded_(loaded),
      meter_(loaded.network(), loaded.fitted(), loaded.calibration(),
             {.ragged = std::move(ragged)}),
      fed_(std::move(fed)),
      programs_(loaded, loaded.ranks()) {
  Diagnostics faults = check_training(loaded.network());
  if (has_errors(faults)) throw Error(std::move(faults));
  loaded.clear_optimizer_state();
}

Graph Stepper::graph(int64_t rows, bool updates, const DimensionSizes& sizes) {
  Network network = loaded_.build(Mode::training, rows, sizes, fed_);
  std::vector<Output> taps = meter_.taps(network);
  Graph& forward = network.graph;
  const KeepWhole keep = loaded_.keeps();
  const auto make_step = updates ? training_step : accumulating_step;
  return make_step(std::move(forward), *network.loss, std::move(taps), network.train, keep);
}

Program& Stepper::program(int64_t rows, bool updates, const DimensionSizes& sizes) {
  return programs_.get({rows, sizes, updates ? "update" : "accumulate"}, [&] {
    Graph step = graph(rows, updates, sizes);
    changed_variables_.merge(variables_changed_by(step));
    return step;
  });
}

Program& Stepper::program(const Batch& batch, bool updates) {
  // A key without sizes takes no allocation.
  if (batch.sizes() == loaded_.fitted().sizes) return program(batch.rows(), updates);
  return program(batch.rows(), updates, batch.sizes());
}

bool Stepper::step(const Batch& batch, bool updates) {
  Program& compiled = program(batch, updates);
  const Share share = loaded_.ranks().share_of(batch.rows());
  run_on(compiled, batch.part(share));
  return meter_.add(compiled, share);
}

bool Stepper::state_is_finite() const {
  const bool is_finite = std::ranges::all_of(changed_variables_, [&](const std::string& name) {
    const Array values = loaded_.read(name);
    return values.dtype() != DType::float32 ||
           std::ranges::all_of(values.floats(), [](float x) { return std::isfinite(x); });
  });
  return !loaded_.ranks().any(!is_finite);
}

}  // namespace dagweft
