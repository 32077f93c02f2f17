#include <dagweft/backend/onednn/ops/conv/direct_bands.hpp>

#include <algorithm>
#include <array>
#include <cstring>

#include <dagweft/backend/onednn/kernels/reducers.hpp>
#include <dagweft/backend/onednn/ops/conv/packing.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>

namespace dagweft::onednn {
namespace {

using PassKind = ConvolutionPass::Kind;

Side result_side(const ConvolutionPass& pass) {
  return pass.kind == PassKind::input_grad ? Side::input : Side::output;
}

/// Into how many parts to cut each band, so that all threads get the same number.
int64_t parts_for(const Bands& bands, int threads) {
  const auto count = std::max<int64_t>(std::ssize(bands), 1);
  return count < threads ? threads / count : 1;
}

/// A band of lines is contiguous within an image, so it is convolved in place, one image at a time.
Bands lines_first(const ConvolutionPass& pass, int threads) {
  Bands bands = cut_lines({{pass.geometry.with_images(1)}}, result_side(pass), threads);
  if (pass.kind == PassKind::weight_grad) return bands;
  return cut_channels(bands, result_side(pass), parts_for(bands, threads));
}

Bands channels_first(const ConvolutionPass& pass, int threads) {
  // oneDNN's widest block. More channels would only push the band's weights out of the cache.
  constexpr int64_t widest_band = 64;
  const Geometry& geometry = pass.geometry;
  const Side side = result_side(pass);
  const int64_t channels = (side == Side::input ? geometry.input : geometry.output)[1].size;
  const int64_t parts = round_up(round_up(channels, widest_band) / widest_band, threads);
  Bands bands = cut_channels({{geometry}}, side, geometry.groups > 1 ? threads : parts);
  const int64_t further = parts_for(bands, threads);
  if (further == 1) return bands;
  if (pass.kind == PassKind::weight_grad)
    return geometry.groups > 1 ? bands : cut_channels(bands, Side::input, further);
  for (Band& band : bands) band.geometry = band.geometry.with_images(1);
  return cut_lines(bands, side, further);
}

/// Where a band lies in one of the pass's arguments: as `runs` of bytes for each call.
struct Region {
  int64_t start = 0;
  int64_t call_stride = 0;
  int64_t runs = 1;
  int64_t run_bytes = 0;
  int64_t run_stride = 0;
  bool is_written = false;
  Scratch::Part copy;  ///< oneDNN takes only dense images, so one with gaps is copied here.

  bool is_dense() const { return runs == 1 || run_bytes == run_stride; }
};

Region region_of(const Shape& whole, const Shape& part, Band::Corner corner, Precision precision) {
  const int64_t width = size_of(dtype_of(precision));
  const int64_t place_bytes = whole[1].size * width;
  const int64_t line_bytes = product(std::span(whole).subspan(3)).size * place_bytes;
  return {.start = corner.line * line_bytes + corner.channel * width,
          .call_stride = part[0].size * whole[2].size * line_bytes,
          .runs = product(part).size / part[1].size,
          .run_bytes = part[1].size * width,
          .run_stride = place_bytes};
}

/// For each of the pass's arguments but the weights.
std::vector<Region> regions_of(const ConvolutionPass& pass, const Band& band) {
  const auto input = [&](Precision precision) {
    return region_of(pass.geometry.input, band.geometry.input, band.input, precision);
  };
  const auto output = [&](Precision precision) {
    return region_of(pass.geometry.output, band.geometry.output, band.output, precision);
  };
  if (pass.kind == PassKind::weight_grad) return {output(pass.precision), input(pass.precision)};
  std::vector<Region> regions = {input(pass.precision), output(Precision::f32)};
  if (pass.kind == PassKind::input_grad) regions = {output(pass.precision), input(Precision::f32)};
  regions[1].is_written = true;
  if (pass.has_bias) regions.push_back({.start = band.output.channel * float_bytes});
  regions.insert(regions.end(), std::ranges::count(pass.post_ops, PostOp::add),
                 output(Precision::f32));
  return regions;
}

void copy_runs(const Region& region, const void* source, int64_t source_stride, void* target,
               int64_t target_stride) {
  for (int64_t run = 0; run < region.runs; ++run) {
    std::memcpy(static_cast<std::byte*>(target) + run * target_stride,
                static_cast<const std::byte*>(source) + run * source_stride, region.run_bytes);
  }
}

/// One band of a pass, over all images. Only one thread runs it, so its primitive has one caller.
class BandKernel {
 public:
  BandKernel(const ConvolutionPass& pass, const Band& band)
      : regions_(regions_of(pass, band)),
        calls_(pass.geometry.input[0].size / band.geometry.input[0].size) {
    const ConvolutionPass own = pass.over(band.geometry);
    const dnnl::primitive_desc descriptor = own.describe();
    primitive_ = own.make(descriptor, 1);
    workspace_ = scratch_.reserve_for({primitive_});
    for (Region& region : regions_) {
      if (!region.is_dense()) region.copy = scratch_.reserve_bytes(region.runs * region.run_bytes);
    }
    if (pass.kind != PassKind::weight_grad || calls_ == 1) return;
    summed_floats_ = size_in_bytes(own.packed_weights(descriptor)) / float_bytes;
    addend_ = scratch_.reserve(summed_floats_);
    add_ = find_reducer(OpId::sum).combine;
  }

  int64_t scratch_bytes() const { return scratch_.bytes(); }
  const std::string& implementation() const { return primitive_.implementation; }

  /// oneDNN cannot accumulate into a weight gradient, so each call after the first writes to
  /// scratch memory, which is then added.
  void run(const Slice& slice, float* weights) const {
    for (int64_t call = 0; call < calls_; ++call) {
      const bool adds = call > 0 && add_;
      convolve(slice, call, adds ? addend_.in(slice) : weights);
      if (adds) add_(weights, addend_.in(slice), weights, summed_floats_);
    }
  }

 private:
  void convolve(const Slice& slice, int64_t call, float* weights) const {
    const auto place_of = [&](size_t index) {
      return slice.bytes(index) + regions_[index].start + call * regions_[index].call_stride;
    };
    std::array<void*, most_arguments> addresses;
    for (size_t index = 0; index < regions_.size(); ++index) {
      const Region& region = regions_[index];
      addresses[index] = place_of(index);
      if (region.is_dense()) continue;
      addresses[index] = region.copy.in(slice);
      if (!region.is_written)
        copy_runs(region, place_of(index), region.run_stride, addresses[index], region.run_bytes);
    }
    addresses[regions_.size()] = weights;
    primitive_.run(0, workspace_.in(slice), addresses.data());
    if (const Region& result = regions_[1]; result.is_written && !result.is_dense())
      copy_runs(result, addresses[1], result.run_bytes, place_of(1), result.run_stride);
  }

  std::vector<Region> regions_;
  int64_t calls_;
  Primitive primitive_;
  Scratch scratch_;
  Scratch::Part workspace_;
  Scratch::Part addend_;
  int64_t summed_floats_ = 0;
  decltype(Reducer::combine) add_ = nullptr;
};

Split split_bands(const Bands& bands) { return {Split::Kind::rows, std::ssize(bands)}; }

dnnl::memory::desc packed_band(const ConvolutionPass& pass, const Band& band) {
  const ConvolutionPass own = pass.over(band.geometry);
  return own.packed_weights(own.describe());
}

/// A buffer with a row for each band's packed weights.
BufferId add_band_weights(PlanBuilder& plan, const ConvolutionPass& pass, const Bands& bands) {
  int64_t most = 0;
  for (const Band& band : bands) most = std::max(most, size_in_bytes(packed_band(pass, band)));
  return plan.add_buffer({.bytes = round_up(most, cache_line_bytes) * std::ssize(bands)});
}

/// The reorder between each band's part of `weight` and its row of the packed buffer.
std::vector<PartReorder> band_reorders(const PlanBuilder& plan, const ConvolutionPass& pass,
                                       const Bands& bands, const BufferView& weight,
                                       BufferId packed) {
  const int64_t row_bytes = plan.buffer(packed).bytes / std::ssize(bands);
  const Sizes strides = weight.strides();
  std::vector<PartReorder> reorders;
  for (const Band& band : bands) {
    // Each filter of a grouped convolution holds only the input channels of its own group.
    const int64_t input = pass.geometry.groups > 1 ? 0 : band.input.channel;
    const int64_t start = band.output.channel * strides[0] + input * strides[1];
    const PartReorder::End plain{pass.over(band.geometry).weights_within(weight),
                                 start * float_bytes};
    const PartReorder::End blocked{packed_band(pass, band), 0, row_bytes};
    reorders.push_back(pass.kind == PassKind::weight_grad ? PartReorder{blocked, plain}
                                                          : PartReorder{plain, blocked});
  }
  return reorders;
}

/// The last of `operands` is the buffer of packed weights.
Task band_task(const PlanBuilder& plan, const ConvolutionPass& pass, const Bands& bands,
               std::vector<TaskOperand> operands) {
  const size_t packed = operands.size() - 1;
  for (TaskOperand& operand : std::span(operands).first(packed)) operand.access = Access::whole;
  const int64_t row_floats =
      plan.buffer(operands[packed].buffer).bytes / float_bytes / std::ssize(bands);
  const auto make = [=](int64_t) -> Kernel {
    std::vector<BandKernel> kernels;
    int64_t scratch_bytes = 0;
    for (const Band& band : bands) {
      scratch_bytes = std::max(scratch_bytes, kernels.emplace_back(pass, band).scratch_bytes());
    }
    const auto run = [=](const Slice& slice) {
      for (int64_t row = 0; row < slice.rows; ++row)
        kernels[slice.first + row].run(slice, slice.floats(packed) + row * row_floats);
    };
    return {run, scratch_bytes, "bands+" + kernels[0].implementation()};
  };
  return {.split = split_bands(bands), .operands = std::move(operands), .make_kernel = make};
}

}  // namespace

Bands choose_bands(const ConvolutionPass& pass, int threads) {
  const bool has_kernel = !is_fallback(pass.describe());
  const auto is_as_fast = [&](const Band& band) {
    const dnnl::primitive_desc descriptor = pass.over(band.geometry).describe();
    return descriptor && !(has_kernel && is_fallback(descriptor));
  };
  // With bands of lines, each thread packs all of the weights. With bands of channels, each reads
  // all of the source.
  const Geometry& geometry = pass.geometry;
  const int64_t activations = product(geometry.input).size + product(geometry.output).size;
  std::array cuts = {lines_first, channels_first};
  if (product(geometry.weight).size * threads > activations) std::swap(cuts[0], cuts[1]);
  Bands best;
  for (const auto cut : cuts) {
    Bands bands = cut(pass, threads);
    if (bands.size() > std::max<size_t>(best.size(), 1) && std::ranges::all_of(bands, is_as_fast))
      best = std::move(bands);
    if (2 * std::ssize(best) > threads) break;
  }
  return best;
}

Task convolving_by_bands(PlanBuilder& plan, const ConvolutionPass& pass, const Bands& bands,
                         std::vector<TaskOperand> operands, const BufferView& weight) {
  const BufferId packed = add_band_weights(plan, pass, bands);
  plan.add(reordering_task("pack", band_reorders(plan, pass, bands, weight, packed),
                           {reads_whole(weight), {packed, Access::sliced, true}}));
  operands.push_back({packed});
  return band_task(plan, pass, bands, std::move(operands));
}

Task weight_grad_by_bands(PlanBuilder& plan, const ConvolutionPass& pass, const Bands& bands,
                          std::vector<TaskOperand> operands) {
  operands.push_back({add_band_weights(plan, pass, bands), Access::sliced, true});
  return band_task(plan, pass, bands, std::move(operands));
}

void add_band_unpacking(PlanBuilder& plan, const ConvolutionPass& pass, const Bands& bands,
                        BufferId packed, const BufferView& result) {
  // A band of lines contributes to the gradient of every weight, so it gives a partial sum. Each
  // thread has at most one such band.
  const bool are_lines = product(bands[0].geometry.weight).size == result.elements();
  const TaskOperand target =
      are_lines ? plan.partial(result, split_bands(bands)) : writes_own_part(result);
  plan.add(reordering_task("unpack", band_reorders(plan, pass, bands, result, packed),
                           {{packed}, target}));
  plan.combine(target, result);
}

}  // namespace dagweft::onednn
