#include <dagweft/backend/onednn/ops/conv/winograd_bands.hpp>

#include <algorithm>
#include <numeric>

#include <dagweft/backend/onednn/primitives/gemm.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>

namespace dagweft::onednn {
namespace {

Split split_channels(int64_t channels) {
  return {Split::Kind::rows, channels / std::gcd(channels, 16)};
}

/// A slice's channels in bands as wide as oneDNN's widest block, with a product for each width.
class ChannelBands {
 public:
  ChannelBands(int64_t channels, int64_t rows, const std::function<Primitive(int64_t)>& product)
      : per_row_(channels / split_channels(channels).extent),
        total_(rows * per_row_),
        full_(product(widest(channels, rows))),
        last_(product((total_ - 1) % full_width + 1)) {}

  static int64_t widest(int64_t channels, int64_t rows) {
    return std::min(rows * channels / split_channels(channels).extent, full_width);
  }
  std::vector<Primitive> products() const { return {full_, last_}; }

  /// Calls `visit(first channel, width, product)`.
  template <class Visit>
  void for_each(const Slice& slice, Visit visit) const {
    for (int64_t done = 0; done < total_; done += full_width) {
      const int64_t width = std::min(full_width, total_ - done);
      visit(slice.first * per_row_ + done, width, width == full_width ? full_ : last_);
    }
  }

 private:
  static constexpr int64_t full_width = 64;

  int64_t per_row_;
  int64_t total_;
  Primitive full_;
  Primitive last_;
};

using ImageTransform = void (*)(const Tiling&, const float*, Transformed);

BufferView add_all_tiles(PlanBuilder& plan, const Tiled& tiled, const Tiling& side,
                         const BufferView& images, ImageTransform transform) {
  const int64_t spacing = point_spacing(tiled.tiles * side.channels);
  BufferView all = plan.add_tensor({{tiled.points(), spacing}}, plain_layout(2));
  const auto run = [=](const Slice& slice) {
    float* own = slice.floats(1) + slice.first * tiled.tiles_per_row() * side.channels;
    transform(
        side, slice.floats(0),
        {own, tiled.first_tile(slice), slice.rows * tiled.tiles_per_row(), side.channels, spacing});
  };
  plan.add({.name = "tile",
            .split = tiled.split,
            .operands = {{images.buffer, tiled.access}, writes_own_part(all)},
            .make_kernel = always(run)});
  return all;
}

/// Its operands are the source's tiles, the weights, the target and perhaps a bias.
Kernel band_convolving_kernel(const Tiled& tiled, bool flipped, bool biased, int64_t rows,
                              int threads) {
  const int64_t depth = tiled.from.channels;
  const int64_t widest = ChannelBands::widest(tiled.to.channels, rows);
  const int64_t filter_spacing = point_spacing(depth * widest);
  const int64_t result_spacing = point_spacing(tiled.tiles * widest);
  const ChannelBands bands(tiled.to.channels, rows, [&](int64_t width) {
    return make_gemm({tiled.points(),
                      tiled.tiles,
                      depth,
                      width,
                      {.spacing = point_spacing(tiled.tiles * depth)},
                      {.spacing = filter_spacing},
                      {.spacing = result_spacing}},
                     threads);
  });
  Scratch scratch;
  const auto run = [=, filters = scratch.reserve(tiled.points() * filter_spacing),
                    results = scratch.reserve(tiled.points() * result_spacing),
                    workspace = scratch.reserve_for(bands.products())](const Slice& slice) {
    bands.for_each(slice, [&](int64_t first, int64_t width, const Primitive& product) {
      transform_weights(
          {tiled.to.flat, depth, width, tiled.to.channels, tiled.filters(), filter_spacing},
          flipped, slice.floats(1) + first, filters.in(slice));
      product(slice.thread, workspace.in(slice),
              {slice.floats(0), filters.in(slice), results.in(slice)});
      restore_outputs(tiled.to, {results.in(slice), 0, tiled.tiles, width, result_spacing},
                      biased ? slice.floats(3) + first : nullptr, slice.floats(2) + first);
    });
  };
  return {run, scratch.bytes(), "winograd+" + bands.products()[0].implementation};
}

/// Its operands are the input, the tiles of the output's gradient, and the weights' gradient.
Kernel band_filter_grad_kernel(const Tiled& tiled, int64_t rows, int threads) {
  const int64_t outputs = tiled.to.channels;
  const int64_t widest = ChannelBands::widest(tiled.from.channels, rows);
  const int64_t input_spacing = point_spacing(tiled.tiles * widest);
  const int64_t filter_spacing = point_spacing(widest * outputs);
  const ChannelBands bands(tiled.from.channels, rows, [&](int64_t width) {
    return make_gemm({tiled.points(),
                      width,
                      tiled.tiles,
                      outputs,
                      {.transposed = true, .spacing = input_spacing},
                      {.spacing = point_spacing(tiled.tiles * outputs)},
                      {.spacing = filter_spacing}},
                     threads);
  });
  Scratch scratch;
  const auto run = [=, inputs = scratch.reserve(tiled.points() * input_spacing),
                    filters = scratch.reserve(tiled.points() * filter_spacing),
                    workspace = scratch.reserve_for(bands.products())](const Slice& slice) {
    bands.for_each(slice, [&](int64_t first, int64_t width, const Primitive& product) {
      transform_inputs(tiled.from, slice.floats(0) + first,
                       {inputs.in(slice), 0, tiled.tiles, width, input_spacing});
      product(slice.thread, workspace.in(slice),
              {inputs.in(slice), slice.floats(1), filters.in(slice)});
      restore_weight_grad({tiled.to.flat, width, outputs, outputs, tiled.filters(), filter_spacing},
                          filters.in(slice), slice.floats(2) + first * outputs);
    });
  };
  return {run, scratch.bytes(), "winograd+" + bands.products()[0].implementation};
}

}  // namespace

void add_convolving_by_bands(Lowering& lowering, const Node& node, const Tiled& tiled,
                             const Convolving& operands) {
  const BufferView tiles =
      add_all_tiles(lowering.plan, tiled, tiled.from, operands.source, transform_inputs);
  const BufferView target = lowering.define(node.outputs[0], operands.source.layout);
  Task task{.split = split_channels(tiled.to.channels),
            .operands = {reads_whole(tiles), reads_whole(operands.weight), writes_own_part(target)},
            .make_kernel = [=, threads = lowering.plan.threads()](int64_t rows) {
              return band_convolving_kernel(tiled, operands.flipped, operands.bias.has_value(),
                                            rows, threads);
            }};
  if (operands.bias) task.operands.push_back(reads_whole(*operands.bias));
  lowering.add(node, std::move(task));
}

void add_filter_grad_by_bands(Lowering& lowering, const Node& node, const Tiled& tiled,
                              const BufferView& gradient, const BufferView& x,
                              const BufferView& result) {
  const BufferView tiles =
      add_all_tiles(lowering.plan, tiled, tiled.to, gradient, transform_gradients);
  lowering.add(node, {.split = split_channels(tiled.from.channels),
                      .operands = {reads_whole(x), reads_whole(tiles), writes_own_part(result)},
                      .make_kernel = [=, threads = lowering.plan.threads()](int64_t rows) {
                        return band_filter_grad_kernel(tiled, rows, threads);
                      }});
}

}  // namespace dagweft::onednn
