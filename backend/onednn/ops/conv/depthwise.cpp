#include <dagweft/backend/onednn/ops/conv/depthwise.hpp>

#include <algorithm>
#include <numeric>

#include <dagweft/backend/onednn/kernels/depthwise.hpp>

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

}  // namespace

bool needs_own_depthwise(const Geometry& geometry) {
  const auto is_usual = [&](size_t axis) {
    const int64_t width = geometry.weight[axis + 2].size;
    return geometry.dilation[axis] == 1 && geometry.stride[axis] <= width &&
           std::max(geometry.padding[axis], geometry.padding_end[axis]) <= width / 2;
  };
  return is_depthwise(geometry) && (geometry.rank() != 4 || !is_usual(0) || !is_usual(1));
}

bool needs_own_depthwise_weight_grad(const Geometry& geometry) {
  return needs_own_depthwise(geometry) ||
         (is_depthwise(geometry) && geometry.weight.back().size > 3);
}

void add_depthwise(Lowering& lowering, const Node& node, const Geometry& geometry,
                   const BufferView& source, const BufferView& weight,
                   const std::optional<BufferView>& bias) {
  const bool forward = node.is(OpId::convolution);
  const BufferView target = lowering.define(node.outputs[0], source.layout);
  const Split split = lowering.plan.split_by(source.shape[0], flops(lowering.graph, node));
  const auto run = [sums = sums_along_line(geometry, forward),
                    all_lines = lines_summed(geometry, source, target, forward),
                    source_step = source.elements() / source.size(0),
                    per_row = source.size(0) / split.extent,
                    biased = bias.has_value()](const Slice& slice) {
    float* line = slice.floats(2);
    for (int64_t sample = 0; sample < slice.rows * per_row; ++sample) {
      for (const std::vector<Factors>& lines : all_lines) {
        convolve_line(sums, lines, slice.floats(0) + sample * source_step, slice.floats(1),
                      biased ? slice.floats(3) : nullptr, line);
        line += std::ssize(sums.places) * sums.channels;
      }
    }
  };
  Task task{.split = split,
            .operands = {reads(source), reads_whole(weight), writes(target)},
            .make_kernel = always(run)};
  if (bias) task.operands.push_back(reads_whole(*bias));
  lowering.add(node, std::move(task));
}

LineProducts depthwise_products(const Geometry& geometry) {
  const DepthwiseLine line{geometry.groups,
                           geometry.input.back().size,
                           geometry.output.back().size,
                           geometry.weight.back().size,
                           geometry.stride.back(),
                           geometry.dilation.back(),
                           geometry.padding.back()};
  return {[line](const float* x, const float* g, float* totals, float* /*scratch*/) {
    add_line_products(line, x, g, totals);
  }};
}

}  // namespace dagweft::onednn
