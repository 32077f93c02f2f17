#include <fmt/format.h>

#include <dagweft/backend/onednn/ops/rnn/recurrence.hpp>

namespace dagweft::onednn {
namespace {

void pack_for_forward(const Recurrence& r, Range block, const float* weight, float* matrix) {
  for (int64_t gate = 0; gate < r.gates; ++gate) {
    pack_across(r.factor, {r.width, block.count, r.gates * r.width, r.matrix_stride(block)},
                weight + gate * r.width + block.first, matrix + gate * block.count);
  }
}

int64_t rounded_stride(const Recurrence& r) {
  return round_up(words_of(r.factor, r.depth()), widest_vector);
}

/// `rounded` has room for a vector's worth of the weight's rows.
void pack_for_backward(const Recurrence& r, Range block, const float* weight, float* rounded,
                       float* matrix) {
  const int64_t lanes = vector_lanes();
  for (int64_t done = 0; done < block.count; done += lanes) {
    const int64_t units = std::min(block.count - done, lanes);
    const float* rows = weight + (block.first + done) * r.depth();
    int64_t stride = r.depth();
    if (r.factor == Factor::bf16_pair) {
      pack_along(r.factor, {units, r.depth(), stride, rounded_stride(r)}, rows, rounded);
      rows = rounded;
      stride = rounded_stride(r);
    }
    gather_lanes({1, words_of(r.factor, r.depth()), 0, r.matrix_stride(block)},
                 row_offsets(units, stride), rows, matrix + done);
  }
}

}  // namespace

TaskOperand add_packed_weights(PlanBuilder& plan, const Recurrence& r, const BufferView& weight) {
  std::vector<Range> blocks;
  for (const Range band : r.bands) std::ranges::copy(r.blocks_of(band), std::back_inserter(blocks));
  const auto run = [=](const Slice& slice) {
    for (const Range block : std::span(blocks).subspan(slice.first, slice.rows)) {
      float* matrix = slice.floats(1) + r.matrix_start(block.first);
      r.forward ? pack_for_forward(r, block, slice.floats(0), matrix)
                : pack_for_backward(r, block, slice.floats(0), static_cast<float*>(slice.scratch),
                                    matrix);
    }
  };
  const bool rounds_first = !r.forward && r.factor == Factor::bf16_pair;
  const BufferId packed =
      plan.add_buffer({.bytes = r.matrix_start(round_up(r.width, widest_vector)) * float_bytes});
  plan.add({.name = "pack",
            .split = {Split::Kind::rows, std::ssize(blocks)},
            .operands = {reads_whole(weight), {packed, Access::whole, true}},
            .make_kernel =
                always(run, rounds_first ? widest_vector * rounded_stride(r) * float_bytes : 0),
            .recipe = fmt::format("pack recurrent {} {} {} {} {}", r.width, r.gates, r.forward,
                                  static_cast<int>(r.factor), r.bands.size())});
  return {packed, Access::whole};
}

}  // namespace dagweft::onednn
