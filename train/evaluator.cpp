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

Evaluator::Evaluator(LoadedModel& loaded, Detail detail, bool averaged, Ranks& ranks)
    : loaded_(loaded),
      ranks_(ranks),
      detail_(detail),
      sizes_(loaded.fitted().sizes),
      meter_(loaded.network(), loaded.fitted(), detail),
      averaged_(averaged),
      programs_(loaded) {}

// A named dimension may be the count of classes or of columns.
void Evaluator::adopt_sizes(const DimensionSizes& sizes) {
  if (sizes == sizes_) return;
  const Network network = loaded_.build(Mode::inference, loaded_.batch_size(), sizes);
  meter_ = Meter(network, loaded_.fitted(), detail_);
  programs_.clear();
  sizes_ = sizes;
}

Graph Evaluator::graph(const Batch& batch) {
  Network network = batch.network(loaded_, Mode::inference);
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
  const std::string when = fmt::format("in evaluating samples {} to {}", batch.samples.front() + 1,
                                       batch.samples.back() + 1);
  throw NonFiniteError(Diagnostics{trace_non_finite(loaded_, ranks_, graph(batch), batch, when)});
}

Object Evaluator::evaluate(const Dataset& data, const ShouldStop& should_stop) {
  if (data.size() == 0) throw Error(Code::data, "there are no rows to evaluate");
  adopt_sizes(data.sizes());
  meter_.clear();
  const bool whole = for_each_batch(data, loaded_.batch_size(), [&](const Batch& batch) {
    Program& program = programs_.program_for(batch, [&] { return ranks_.part_of(graph(batch)); });
    if (ranks_.any(should_stop && should_stop())) return false;
    add(program, batch);
    return true;
  });
  return whole ? meter_.report(ranks_) : Object();
}

}  // namespace dagweft
