#include <dagweft/train/evaluator.hpp>

#include <fmt/format.h>

#include <utility>

#include <dagweft/ir/passes/pipeline.hpp>
#include <dagweft/ir/passes/rewrite.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/train/forecast/forecast_figures.hpp>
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
      options_{detail},
      averaged_(averaged),
      fed_(std::move(fed)),
      programs_(loaded, ranks) {
  loss_of(loaded.network());
}

void Evaluator::set_interval(std::optional<double> level) {
  if (std::exchange(options_.interval, level) != level) meter_.reset();
}

// A named dimension may be the count of classes or of columns.
void Evaluator::adopt_sizes(const Dataset& data) {
  DimensionSizes sizes = data.sizes();
  for (const std::string& dimension : data.varying()) sizes.erase(dimension);
  if (meter_ && sizes == sizes_ && data.varying() == options_.ragged) return;
  meter_.reset();
  programs_.clear();
  sizes_ = sizes;
  options_.ragged = data.varying();
  const Network network = sizes == loaded_.fitted().sizes
                              ? loaded_.network()
                              : loaded_.build(Mode::inference, loaded_.batch_size(), sizes);
  meter_.emplace(network, loaded_.fitted(), loaded_.calibration(), options_);
}

Graph Evaluator::graph(const Batch& batch) {
  Network network = loaded_.build(Mode::inference, batch.rows(), batch.sizes(), fed_);
  std::vector<Output> outputs = meter_->taps(network);
  outputs.insert(outputs.begin(), *network.loss);
  Graph forward = forward_step(std::move(network.graph), std::move(outputs));
  if (!averaged_) return forward;
  const auto read_averages = [&](const Graph& graph) { return reading_averages(graph, loaded_); };
  return run_pipeline("evaluation", std::move(forward), {{"read_averages", read_averages}});
}

void Evaluator::add(Program& program, const Batch& batch) {
  const Share share = ranks_.share_of(batch.rows());
  run_on(program, batch.part(share));
  if (!ranks_.any(!meter_->add(program, share))) return;
  const auto [first, last] = std::ranges::minmax(batch.samples);
  const std::string when =
      fmt::format("in evaluating {}samples {} to {}",
                  last - first < batch.rows() ? "" : "some of the ", first + 1, last + 1);
  throw NonFiniteError(Diagnostics{trace_non_finite(loaded_, ranks_, graph(batch), batch, when)});
}

bool Evaluator::measure(const Dataset& data, const ShouldStop& should_stop, const Notify& note) {
  if (data.size() == 0) throw Error(Code::data, "there are no rows to evaluate");
  adopt_sizes(data);
  meter_->clear();
  const Batching batching = batching_for_loss(loaded_, loaded_.network(), data);
  if (note && !batching.remark.empty()) note(batching.remark);
  const BatchPlan plan(loaded_, data, batching.kind, axis_range(0, data.size()));
  programs_.reserve(plan.shapes().size());
  for (int64_t place = 0; place < plan.size(); ++place) {
    const Batch batch = plan[place];
    Program& program = programs_.program_for(batch, [&] { return graph(batch); });
    if (ranks_.any(should_stop && should_stop())) return false;
    add(program, batch);
  }
  return true;
}

Object Evaluator::evaluate(const Dataset& data, const ShouldStop& should_stop, const Notify& note) {
  return measure(data, should_stop, note) ? meter_->report(ranks_) : Object();
}

Object evaluate_together(std::span<const ModelOnData> parts, std::optional<double> interval,
                         const Notify& note) {
  const bool forecasts = is_forecaster(parts[0].model.network());
  std::optional<Meter> total;
  for (const ModelOnData& part : parts) {
    Evaluator evaluator(part.model);
    if (!forecasts) evaluator.set_interval(interval);
    evaluator.measure(part.data, {}, total ? Notify() : note);
    if (total) total->absorb(*evaluator.meter_);
    if (!total) total = std::move(evaluator.meter_);
  }
  Object figures = total.value().report(Ranks::alone());
  if (!forecasts) return figures;
  for (const Member& figure : measure_forecasts(parts, interval))
    figures.set(figure.key, figure.value);
  return figures;
}

}  // namespace dagweft
