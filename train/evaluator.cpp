#include <dagweft/train/evaluator.hpp>

#include <fmt/format.h>

#include <dagweft/ir/passes/pipeline.hpp>
#include <dagweft/ir/passes/rewrite.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/train/probe.hpp>

namespace dagweft {
namespace {

Graph reading_averages(const Graph& graph, const LoadedModel& loaded) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (!node.is(OpId::variable)) return rewriter.copy(node);
    const std::string average = node.name() + std::string(average_suffix);
    Node renamed = node;
    if (loaded.is_in_use(average)) renamed.attributes.set("name", average);
    rewriter.copy(renamed);
  });
}

}  // namespace

Evaluator::Evaluator(LoadedModel& loaded, Detail detail, bool averaged, Ranks& ranks, NodePaths fed)
    : loaded_(loaded),
      ranks_(ranks),
      detail_(detail),
      sizes_(loaded.fitted().sizes),
      meter_(loaded.network(), loaded.fitted(), detail),
      averaged_(averaged),
      fed_(std::move(fed)),
      programs_(loaded, ranks) {}

// A named dimension may be the count of classes or of columns.
void Evaluator::adopt_sizes(const Dataset& data) {
  DimensionSizes sizes = data.sizes();
  for (const std::string& dimension : data.varying()) sizes.erase(dimension);
  if (sizes == sizes_ && data.varying() == ragged_) return;
  const Network network = loaded_.build(Mode::inference, loaded_.batch_size(), sizes);
  meter_ = Meter(network, loaded_.fitted(), detail_, data.varying());
  programs_.clear();
  sizes_ = sizes;
  ragged_ = data.varying();
}

Graph Evaluator::graph(const Batch& batch) {
  Network network = loaded_.build(Mode::inference, batch.rows(), batch.sizes(), fed_);
  std::vector<Output> outputs = meter_.taps(network);
  outputs.insert(outputs.begin(), *network.loss);
  Graph forward = forward_step(std::move(network.graph), std::move(outputs));
  if (!averaged_) return forward;
  const auto read_averages = [&](const Graph& graph) { return reading_averages(graph, loaded_); };
  return run_pipeline("evaluation", std::move(forward), {{"read_averages", read_averages}});
}

void Evaluator::add(Program& program, const Batch& batch) {
  const Share share = ranks_.share_of(batch.rows());
  run_on(program, batch.part(share));
  if (!ranks_.any(!meter_.add(program, share))) return;
  const auto [first, last] = std::ranges::minmax(batch.samples);
  const std::string when =
      fmt::format("in evaluating {}samples {} to {}",
                  last - first < batch.rows() ? "" : "some of the ", first + 1, last + 1);
  throw NonFiniteError(Diagnostics{trace_non_finite(loaded_, ranks_, graph(batch), batch, when)});
}

Object Evaluator::evaluate(const Dataset& data, const ShouldStop& should_stop, const Notify& note) {
  if (data.size() == 0) throw Error(Code::data, "there are no rows to evaluate");
  adopt_sizes(data);
  meter_.clear();
  const Batching batching = batching_for_loss(loaded_, loaded_.network(), data);
  if (note && !batching.remark.empty()) note(batching.remark);
  const BatchPlan plan(loaded_, data, batching.kind, axis_range(0, data.size()));
  programs_.reserve(plan.shapes().size());
  for (int64_t place = 0; place < plan.size(); ++place) {
    const Batch batch = plan[place];
    Program& program = programs_.program_for(batch, [&] { return graph(batch); });
    if (ranks_.any(should_stop && should_stop())) return {};
    add(program, batch);
  }
  return meter_.report(ranks_);
}

}  // namespace dagweft
