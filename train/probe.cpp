#include <dagweft/train/probe.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include <dagweft/ir/passes/pipeline.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/passes/step.hpp>

namespace dagweft {
namespace {

std::vector<Output> debugged_values(const Network& network) {
  std::vector<Output> watched;
  for (const LayerInstance& part : network.parts) {
    for (size_t index = 0; part.debug && index < part.outputs.size(); ++index) {
      const std::string& path = part.origin->path;
      watched.push_back(
          {index == 0 ? path : fmt::format("{}:{}", path, index), part.outputs[index]});
    }
  }
  return watched;
}

std::string statistics_of(const Array& values) {
  double low = std::numeric_limits<double>::quiet_NaN();
  double high = low;
  double sum = 0;
  int64_t nans = 0;
  for (int64_t index = 0; index < values.size(); ++index) {
    const double value = values.at(index);
    low = std::fmin(low, value);
    high = std::fmax(high, value);
    sum += std::isnan(value) ? 0 : value;
    nans += std::isnan(value) ? 1 : 0;
  }
  return fmt::format("shape {}, min {:.4g}, max {:.4g}, mean {:.4g}, NaN {}",
                     to_string(values.shape()), low, high,
                     sum / static_cast<double>(values.size() - nans), nans);
}

/// For each value id, whether the value holds NaN or infinity on this batch.
std::vector<bool> non_finite_values(LoadedModel& loaded, Graph graph, const Batch& batch) {
  std::vector<bool> spoilt(graph.value_count());
  std::vector<Value> probed;
  std::vector<Output> counts;
  for (Value value; value.id < spoilt.size(); ++value.id) {
    const Expr x{&graph, value};
    if (x.dtype() != DType::float32) continue;
    graph.provenance = graph.producer(value).provenance;
    const Expr finite = compare(OpId::le, emit(OpId::abs, {x}), std::numeric_limits<float>::max());
    const Expr count = sum(where(finite, scalar(graph, 0), 1), axis_range(0, x.rank()));
    probed.push_back(value);
    counts.push_back({std::to_string(value.id), count.value});
  }
  const auto program = loaded.compile(forward_step(std::move(graph), std::move(counts)));
  run_on(*program, batch);
  for (size_t index = 0; index < probed.size(); ++index) {
    spoilt[probed[index].id] = output_as<float>(*program, index)[0] != 0;
  }
  return spoilt;
}

/// Walks back from the results, so an infinity that did no harm, as in a mask, is not blamed.
const Node* first_culprit(const Graph& graph, const std::vector<bool>& spoilt) {
  std::vector<bool> harmful(graph.value_count());
  const auto suspect = [&](Value value) { harmful[value.id] = spoilt[value.id]; };
  suspect(graph.outputs[0].value);
  for (const Update& update : graph.updates) suspect(update.value);

  const Node* culprit = nullptr;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (std::ranges::none_of(node.outputs, [&](Value out) { return harmful[out.id]; })) continue;
    if (!node.is(OpId::full) && !node.is(OpId::constant) && node.provenance.origin) culprit = &node;
    std::ranges::for_each(node.inputs, suspect);
  }
  return culprit;
}

std::string role_of(const Node& node) {
  const Origin& origin = *node.provenance.origin;
  if (node.is(OpId::input)) return fmt::format("input `{}`", origin.path);
  if (node.is(OpId::variable)) return fmt::format("weight `{}`", node.name());
  std::string name = fmt::format("`{}` ({})", origin.path, origin.op);
  if (node.provenance.phase == Phase::forward) return name;
  return (node.provenance.phase == Phase::backward ? "the gradient of " : "the update of ") + name;
}

}  // namespace

bool has_debugged_nodes(const Network& network) {
  return std::ranges::any_of(network.parts, &LayerInstance::debug);
}

Graph debugging_graph(const LoadedModel& loaded, Network network, bool gradients) {
  std::vector<Output> watched = debugged_values(network);
  if (!gradients) return forward_step(std::move(network.graph), std::move(watched));
  Graph graph =
      watching_step(std::move(network.graph), *network.loss, std::move(watched), loaded.keeps());
  graph.outputs.erase(graph.outputs.begin());
  return run_pipeline("debugging", std::move(graph), {dce()});
}

std::vector<std::string> debug_lines(const Program& program) {
  std::vector<std::string> lines;
  for (const Port& port : program.outputs()) {
    lines.push_back(
        fmt::format("`{}`: {}", port.name, statistics_of(output_array(program, lines.size()))));
  }
  return lines;
}

Diagnostic trace_non_finite(LoadedModel& loaded, Ranks& ranks, const Graph& graph,
                            const Batch& batch, std::string_view when) {
  const Node* culprit =
      ranks.leads() ? first_culprit(graph, non_finite_values(loaded, graph, batch)) : nullptr;
  Diagnostic fault{.message = fmt::format("a non-finite value (NaN or infinity) appeared {}", when),
                   .code = Code::non_finite};
  if (culprit) {
    fault.message += ", first in " + role_of(*culprit);
    fault.span = culprit->provenance.origin->span;
  }
  fault.message = ranks.from(0, fault.message);
  return fault;
}

}  // namespace dagweft
