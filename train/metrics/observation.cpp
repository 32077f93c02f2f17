#include <dagweft/train/metrics/observation.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/runtime/batching/batch_plan.hpp>
#include <dagweft/runtime/program_cache.hpp>

namespace dagweft {
namespace {

Graph observing_graph(Network network, const DimensionNames& ragged,
                      std::span<const Observer> observers, std::vector<size_t>& first_outputs) {
  LengthMasks masks(network.graph, ragged);
  const std::vector<Head> heads = find_heads(network);
  std::vector<Output> outputs;
  first_outputs.clear();
  for (const Observer& observer : observers) {
    first_outputs.push_back(outputs.size());
    for (const Expr tap : observer.taps(network, heads[observer.head], masks)) {
      outputs.push_back({":tap" + std::to_string(outputs.size()), tap.value});
    }
  }
  return forward_step(std::move(network.graph), std::move(outputs));
}

}  // namespace

int64_t rows_of(std::span<const ModelOnData> parts) {
  int64_t rows = 0;
  for (const ModelOnData& part : parts) rows += part.data.size();
  return rows;
}

int64_t observe(const ModelOnData& part, double share, std::span<const Observer> observers) {
  LoadedModel& loaded = part.model;
  const Dataset& data = part.data;
  if (observers.empty() || data.size() == 0) return 0;
  const int64_t rows =
      std::clamp<int64_t>(std::llround(share * static_cast<double>(data.size())), 1, data.size());
  std::vector<int64_t> samples = axis_range(0, rows);
  for (int64_t& sample : samples) sample = sample * data.size() / rows;
  const BatchPlan plan(loaded, data, batching_for_loss(loaded, loaded.network(), data).kind,
                       samples);
  ProgramCache programs(loaded);
  std::vector<size_t> first_outputs;
  for (int64_t place = 0; place < plan.size(); ++place) {
    const Batch batch = plan[place];
    const Program& program = programs.run(batch, [&] {
      return observing_graph(batch.network(loaded, Mode::inference), data.varying(), observers,
                             first_outputs);
    });
    for (size_t index = 0; index < observers.size(); ++index) {
      observers[index].add(program, first_outputs[index]);
    }
  }
  return rows;
}

}  // namespace dagweft
