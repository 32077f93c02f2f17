#include <dagweft/backend/onednn/lowering/random.hpp>

#include <dagweft/backend/onednn/kernels/random.hpp>
#include <dagweft/backend/onednn/kernels/walk.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft::onednn {
namespace {

/// A walk in the tensor's memory order, whose offsets are the elements' row-major indices.
Walk walk_over_places(const BufferView& tensor) {
  const Sizes plain = strides_of(tensor.shape, plain_layout(tensor.rank()));
  Sizes strides;
  for (const int64_t axis : tensor.layout) {
    if (tensor.size(axis) > 1) strides.push_back(plain[axis]);
  }
  return {sizes_of(tensor.in_memory()), strides};
}

}  // namespace

BufferView add_random_draws(Lowering& lowering, const Node& node, const Layout& layout) {
  const BufferView step = lowering.plain(node.inputs[0]);
  BufferView draws = lowering.plan.add_tensor(lowering.graph.type(node.outputs[0]), layout);
  const Split split = lowering.plan.split_anywhere(draws.in_memory());
  const auto run = [walk = walk_over_places(draws),
                    key = static_cast<uint64_t>(attr::RandomUniform(node).key()),
                    first = attr::RandomUniform(node).first(),
                    per_row = draws.elements() / split.extent](const Slice& slice) {
    const uint64_t step_key = derive_key(key, *slice.ints(0));
    const auto draw = [&](int64_t done, int64_t place, Walk::Runs runs) {
      for (int64_t row = 0; row < runs.count; ++row) {
        fill_uniform(step_key, first + place + row * runs.spacing, walk.stride(), runs.length,
                     slice.floats(1) + done + row * runs.length);
      }
    };
    walk.cover(slice.first * per_row, slice.rows * per_row, draw);
  };
  lowering.add(
      node,
      {.split = split, .operands = {reads_whole(step), writes(draws)}, .make_kernel = always(run)});
  return draws;
}

}  // namespace dagweft::onednn
