#include <dagweft/train/stepper.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/model/losses.hpp>
#include <dagweft/ir/passes/objectives.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {
namespace {

/// The names of the weights that the losses after that one change.
Json::List trained_after(size_t loss, const Network& network) {
  const std::vector<std::vector<Value>> weights = weights_of_each_loss(network);
  Json::List names;
  for (const Value weight : weights[loss]) {
    const auto trains_it = [&](const auto& own) { return std::ranges::binary_search(own, weight); };
    if (std::ranges::any_of(std::span(weights).subspan(loss + 1), trains_it))
      names.emplace_back(network.graph.producer(weight).name());
  }
  return names;
}

}  // namespace

std::set<std::string> variables_changed_by(const Graph& step) {
  std::set<std::string> names;
  for (const Update& update : step.updates) names.insert(step.producer(update.variable).name());
  return names;
}

Stepper::Stepper(LoadedModel& loaded, DimensionNames ragged, NodePaths fed)
    : loaded_(loaded),
      objectives_(objectives_of(loaded.settings())),
      meter_(loaded.network(), loaded.fitted(), loaded.calibration(),
             {.ragged = std::move(ragged)}),
      fed_(std::move(fed)),
      programs_(loaded, loaded.ranks()) {
  Diagnostics faults = check_training(loaded.network());
  if (has_errors(faults)) throw Error(std::move(faults));
  loaded.clear_optimizer_state();
  reserve(ProgramCache::default_capacity);
}

Graph Stepper::graph(int64_t rows, bool updates, const DimensionSizes& sizes, size_t loss) {
  Network network = loaded_.build(Mode::training, rows, sizes, fed_);
  std::vector<Output> taps = meter_.taps(network);
  const KeepWhole keep = loaded_.keeps();
  const auto make_step = updates ? training_step : accumulating_step;
  if (network.losses.empty())
    return make_step(std::move(network.graph), *network.loss, std::move(taps), network.train, keep);

  Object settings = objectives_[loss];
  settings.set("trained_later", trained_after(loss, network));
  if (loss > 0) {
    network.graph.updates.clear();
    return make_step(std::move(network.graph), network.losses[loss], {}, settings, keep);
  }
  // The meter takes the first output for the whole loss.
  taps.insert(taps.begin(), *network.loss);
  Graph step =
      make_step(std::move(network.graph), network.losses[0], std::move(taps), settings, keep);
  step.outputs.erase(step.outputs.begin());
  return step;
}

Program& Stepper::program(int64_t rows, bool updates, const DimensionSizes& sizes, size_t loss) {
  return programs_.get({rows, sizes, (updates ? "update " : "accumulate ") + std::to_string(loss)},
                       [&] {
                         Graph step = graph(rows, updates, sizes, loss);
                         changed_variables_.merge(variables_changed_by(step));
                         return step;
                       });
}

Program& Stepper::program(const Batch& batch, bool updates, size_t loss) {
  // A key without sizes takes no allocation.
  if (batch.sizes() == loaded_.fitted().sizes) return program(batch.rows(), updates, {}, loss);
  return program(batch.rows(), updates, batch.sizes(), loss);
}

bool Stepper::step(const Batch& batch, bool updates, size_t loss) {
  Program& compiled = program(batch, updates, loss);
  const Share share = loaded_.ranks().share_of(batch.rows());
  run_on(compiled, batch.part(share));
  return loss == 0 ? meter_.add(compiled, share) : std::isfinite(output_as<float>(compiled, 0)[0]);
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
