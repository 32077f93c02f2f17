#include <dagweft/backend/onednn/lowering/sharing.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {

std::vector<Range> divide(int64_t length, int64_t unit, int64_t parts) {
  const int64_t units = (length + unit - 1) / unit;
  parts = std::min(parts, units);
  std::vector<Range> ranges;
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t first = units * part / parts * unit;
    ranges.push_back({first, std::min(units * (part + 1) / parts * unit, length) - first});
  }
  return ranges;
}

int threads_for_whole_samples(const Graph& graph, int threads) {
  const int64_t batch = batch_size_of(graph);
  const int64_t share = (batch + threads - 1) / threads;
  const auto busy = static_cast<int>((batch + share - 1) / share);
  if (threads < many_threads || 2 * busy < threads || divides_evenly(batch, threads))
    return threads;
  double convolving = 0;
  double other = 0;
  for (const Node& node : graph.nodes())
    (geometry_of(graph, node) ? convolving : other) += flops(graph, node);
  return convolving > other ? busy : threads;
}

bool divides_matrix(const PlanBuilder& plan, int64_t rows, int64_t k, int64_t n) {
  const bool is_large = k * n * float_bytes > core_cache_bytes() / 4;
  return plan.threads() > 1 && is_large &&
         100 * k * n / (rows * (k + n)) >= plan.tuning().matrix_percent;
}

bool sums_by_slices(const PlanBuilder& plan, const Split& split, const BufferView& gradient,
                    int64_t activation_bytes) {
  const int64_t copies = gradient.bytes() * workers(split, plan.threads());
  const bool by_activations = split.kind == Split::Kind::batch ||
                              (split.kind == Split::Kind::rows && !plan.has_enough_samples());
  // The copies are written and read. Without them, so is one of the two activations.
  if (plan.threads() >= many_threads) activation_bytes /= 2;
  return by_activations && copies <= std::max(activation_bytes, core_cache_bytes() / 8);
}

bool leaves_threads_idle(const PlanBuilder& plan, const Split& split, const BufferView& weight,
                         int64_t rows) {
  constexpr int64_t large_task = 1 << 20;
  return !plan.shares_evenly(split.extent) &&
         (weight.elements() * rows > large_task || plan.splits_small_work());
}

bool has_too_few_bands(const PlanBuilder& plan, const Split& split, int64_t bands) {
  const int64_t longest_share = (split.extent + plan.threads() - 1) / plan.threads();
  return 2 * bands * longest_share <= split.extent;
}

bool streams_weight(const PlanBuilder& plan, const BufferView& weight, int64_t rows) {
  return plan.threads() > 1 && weight.bytes() > core_cache_bytes() && rows < 64 * plan.threads();
}

int64_t rows_worth_reading(const PlanBuilder& plan, const BufferView& weight,
                           int64_t matrix_rows_per_row) {
  const int64_t wanted = std::clamp<int64_t>(
      plan.tuning().rows_per_weight * weight.bytes() / core_cache_bytes(), 32, 512);
  return (wanted + matrix_rows_per_row - 1) / matrix_rows_per_row;
}

}  // namespace dagweft::onednn
