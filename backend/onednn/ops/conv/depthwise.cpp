#include <dagweft/backend/onednn/ops/conv/depthwise.hpp>

#include <algorithm>
#include <numeric>

#include <dagweft/backend/onednn/kernels/depthwise_windows.hpp>

namespace dagweft::onednn {
namespace {

bool is_depthwise(const Geometry& geometry) {
  const int64_t groups = geometry.groups;
  return groups > 1 && geometry.input[1].size == groups && geometry.output[1].size == groups;
}

/// A link's position in the source of the pass, and its position in the target.
std::pair<int64_t, int64_t> ends_of(const Link& link, bool forward) {
  return forward ? std::pair(link.input, link.output) : std::pair(link.output, link.input);
}

LineSums sums_along_line(const Geometry& geometry, bool forward) {
  const int64_t channels = geometry.groups;
  const int64_t stride = geometry.stride.back();
  const int64_t dilation = geometry.dilation.back();
  // In backward, only some taps reach an input position, and later outputs reach it through earlier
  // taps.
  const int64_t shared = std::gcd(stride, dilation);
  const Factors step =
      forward ? Factors{dilation, 1} : Factors{dilation / shared, -stride / shared};
  LineSums sums{channels, {step.source * channels, step.weight * channels}};
  sums.places.resize((forward ? geometry.output : geometry.input).back().size);
  for (const Link& link : geometry.links_along(geometry.rank() - 3)) {
    const auto [source, target] = ends_of(link, forward);
    LineSums::Place& place = sums.places[target];
    if (place.count++ == 0) place.first = {source * channels, link.tap * channels};
  }
  return sums;
}

/// For each line of one image of the target, the lines that it sums.
std::vector<std::vector<Factors>> lines_summed(const Geometry& geometry, const BufferView& source,
                                               const BufferView& target, bool forward) {
  const int64_t channels = geometry.groups;
  std::vector<std::vector<Factors>> lines(target.elements() / target.size(0) / channels /
                                          target.size(-1));
  for (const Link& link : geometry.links(geometry.rank() - 3)) {
    const auto [from, to] = ends_of(link, forward);
    lines[to].push_back(
        {from * source.size(-1) * channels, link.tap * geometry.weight.back().size * channels});
  }
  return lines;
}

DepthwiseLine line_of(const Geometry& geometry) {
  return {geometry.groups,
          geometry.input.back().size,
          geometry.output.back().size,
          geometry.weight.back().size,
          geometry.stride.back(),
          geometry.dilation.back(),
          geometry.padding.back()};
}

/// Calls `visit(lines, source, own)` for each line of each sample of the operand `own`.
template <class Visit>
auto over_lines(const Geometry& geometry, const BufferView& source, const BufferView& own,
                const Split& split, bool forward, const Visit& visit) {
  return [=, all_lines = lines_summed(geometry, source, own, forward),
          source_step = source.elements() / source.size(0), own_step = own.size(-1) * own.size(1),
          per_row = source.size(0) / split.extent](const Slice& slice) {
    float* line = slice.floats(1);
    for (int64_t sample = 0; sample < slice.rows * per_row; ++sample) {
      for (const std::vector<Factors>& lines : all_lines) {
        visit(slice, DepthwiseOperands{lines, slice.floats(0) + sample * source_step,
                                       slice.floats(2), nullptr, line});
        line += own_step;
      }
    }
  };
}

/// Our kernels share out only samples, where oneDNN's can also take bands of one image.
bool has_sliding_kernel(const PlanBuilder& plan, const Geometry& geometry) {
  return is_depthwise(geometry) && plan.shares_evenly(geometry.input[0].size) &&
         find_depthwise_kernel(DepthwisePass::forward, line_of(geometry));
}

}  // namespace

bool needs_own_depthwise(const PlanBuilder& plan, const Geometry& geometry) {
  if (has_sliding_kernel(plan, geometry)) return true;
  const auto is_usual = [&](size_t axis) {
    const int64_t width = geometry.weight[axis + 2].size;
    return geometry.dilation[axis] == 1 && geometry.stride[axis] <= width &&
           std::max(geometry.padding[axis], geometry.padding_end[axis]) <= width / 2;
  };
  return is_depthwise(geometry) && (geometry.rank() != 4 || !is_usual(0) || !is_usual(1));
}

bool needs_own_depthwise_weight_grad(const PlanBuilder& plan, const Geometry& geometry) {
  return needs_own_depthwise(plan, geometry) ||
         (is_depthwise(geometry) && geometry.weight.back().size > 3);
}

void add_depthwise(Lowering& lowering, const Node& node, const Geometry& geometry,
                   const BufferView& source, const BufferView& weight,
                   const std::optional<BufferView>& bias) {
  const bool forward = node.is(OpId::convolution);
  const BufferView target = lowering.define(node.outputs[0], source.layout);
  const Split split = lowering.plan.split_by(source.shape[0], flops(lowering.graph, node));
  const DepthwiseLine line = line_of(geometry);
  const DepthwiseKernel sliding =
      find_depthwise_kernel(forward ? DepthwisePass::forward : DepthwisePass::input_grad, line);
  const auto write_line = [=, sums = sums_along_line(geometry, forward), biased = bias.has_value()](
                              const Slice& slice, DepthwiseOperands in) {
    if (biased) in.bias = slice.floats(3);
    if (sliding && !in.lines.empty()) return sliding(line, in);
    convolve_line(sums, in.lines, in.source, in.weights, in.bias, in.own);
  };
  Task task{
      .split = split,
      .operands = {reads(source), writes(target), reads_whole(weight)},
      .make_kernel = always(over_lines(geometry, source, target, split, forward, write_line))};
  if (bias) task.operands.push_back(reads_whole(*bias));
  lowering.add(node, std::move(task));
}

void add_depthwise_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                               const BufferView& gradient, const BufferView& x,
                               const BufferView& result) {
  const Split split = lowering.plan.split_by(x.shape[0], flops(lowering.graph, node));
  const TaskOperand parts = lowering.plan.partial(result, split);
  const DepthwiseLine line = line_of(geometry);
  const auto add_line = [line, sliding = find_depthwise_kernel(DepthwisePass::weight_grad, line)](
                            const Slice& /*slice*/, const DepthwiseOperands& in) {
    if (sliding) return sliding(line, in);
    for (const Factors factors : in.lines)
      add_line_products(line, in.source + factors.source, in.own, in.weights + factors.weight);
  };
  const auto run = [add = over_lines(geometry, x, gradient, split, true, add_line),
                    weights = result.elements()](const Slice& slice) {
    if (slice.opens) std::fill_n(slice.floats(2), weights, 0.F);
    add(slice);
  };
  lowering.add(
      node,
      {.split = split, .operands = {reads(x), reads(gradient), parts}, .make_kernel = always(run)});
  lowering.plan.combine(parts, result);
}

}  // namespace dagweft::onednn
