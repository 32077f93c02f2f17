#include <dagweft/backend/onednn/kernels/random.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/draws.hpp>

namespace dagweft::onednn {
namespace {

void lower_row_draws(Lowering& lowering, const Node& node) {
  const BufferView keys = lowering.plain(node.inputs[0]);
  const BufferView draws = lowering.define_plain(node.outputs[0]);
  const Split split = lowering.plan.split_by(draws.shape[0], static_cast<double>(draws.elements()));
  const auto run = [key = attr::RowDraws(node).key(), width = draws.size(1),
                    per_row = draws.size(0) / split.extent](const Slice& slice) {
    for (int64_t row = 0; row < slice.rows * per_row; ++row) {
      const int32_t* const own = slice.ints(0) + 2 * row;
      fill_uniform(key_of_row(key, own[0], own[1]), 0, 1, width, slice.floats(1) + row * width);
    }
  };
  lowering.add(
      node, {.split = split, .operands = {reads(keys), writes(draws)}, .make_kernel = always(run)});
}

}  // namespace

Rules row_draws_rules() { return {{OpId::row_draws, lower_row_draws}}; }

}  // namespace dagweft::onednn
