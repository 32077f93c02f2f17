#include <fmt/format.h>

#include <dagweft/backend/onednn/ops/rnn/recurrence.hpp>

namespace dagweft::onednn {
namespace {

void pack_for_forward(const StepWeights& w, Range block, const float* weight, float* matrix) {
  for (int64_t gate = 0; gate < w.columns_per_unit; ++gate) {
    pack_across(w.factor,
                {w.depth, block.count, w.columns_per_unit * w.units, w.matrix_stride(block)},
                weight + gate * w.units + block.first, matrix + gate * block.count);
  }
}

int64_t rounded_stride(const StepWeights& w) {
  return round_up(words_of(w.factor, w.depth), widest_vector);
}

/// `rounded` has room for a vector's worth of the weight's rows.
void pack_for_backward(const StepWeights& w, Range block, const float* weight, float* rounded,
                       float* matrix) {
  const int64_t lanes = vector_lanes();
  for (int64_t done = 0; done < block.count; done += lanes) {
    const int64_t units = std::min(block.count - done, lanes);
    const float* rows = weight + (block.first + done) * w.depth;
    int64_t stride = w.depth;
    if (w.factor == Factor::bf16_pair) {
      pack_along(w.factor, {units, w.depth, stride, rounded_stride(w)}, rows, rounded);
      rows = rounded;
      stride = rounded_stride(w);
    }
    gather_lanes({1, words_of(w.factor, w.depth), 0, w.matrix_stride(block)},
                 row_offsets(units, stride), rows, matrix + done);
  }
}

}  // namespace

TaskOperand add_packed_weights(PlanBuilder& plan, const StepWeights& w, const BufferView& weight) {
  std::vector<Range> blocks;
  for (const Range band : w.bands) std::ranges::copy(w.blocks_of(band), std::back_inserter(blocks));
  const auto run = [=](const Slice& slice) {
    for (const Range block : std::span(blocks).subspan(slice.first, slice.rows)) {
      float* matrix = slice.floats(1) + w.matrix_start(block.first);
      w.transposed
          ? pack_for_backward(w, block, slice.floats(0), static_cast<float*>(slice.scratch), matrix)
          : pack_for_forward(w, block, slice.floats(0), matrix);
    }
  };
  const bool rounds_first = w.transposed && w.factor == Factor::bf16_pair;
  const BufferId packed =
      plan.add_buffer({.bytes = w.matrix_start(round_up(w.units, widest_vector)) * float_bytes});
  plan.add({.name = "pack",
            .split = {Split::Kind::rows, std::ssize(blocks)},
            .operands = {reads_whole(weight), {packed, Access::whole, true}},
            .make_kernel =
                always(run, rounds_first ? widest_vector * rounded_stride(w) * float_bytes : 0),
            .recipe = fmt::format("pack recurrent {} {} {} {} {} {}", w.depth, w.units,
                                  w.columns_per_unit, w.transposed, static_cast<int>(w.factor),
                                  w.bands.size())});
  return {packed, Access::whole};
}

}  // namespace dagweft::onednn
