#include <algorithm>
#include <functional>

#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/custom_call.hpp>

namespace dagweft::onednn {
namespace {

/// Shows a user's kernel the operands of slices of one length.
class CustomSliceKernel {
 public:
  CustomSliceKernel(CustomKernel kernel, const std::vector<TensorType>& types,
                    const std::vector<TaskOperand>& operands, int64_t rows)
      : kernel_(std::move(kernel)), views_(scratch_.reserve_bytes(std::ssize(types) * view_bytes)) {
    for (const TensorType& type : types) {
      const Access access = operands[operands_.size()].access;
      Operand& operand = operands_.emplace_back(Operand{sizes_of(type.shape), type.dtype});
      if (access == Access::sliced && rows > 0) operand.shape[0] = rows;
      if (access == Access::partial) operand.addend = scratch_.reserve(type.elements());
    }
  }

  int64_t scratch_bytes() const { return scratch_.bytes(); }

  void operator()(const Slice& slice) const {
    auto* const views = reinterpret_cast<TensorView*>(views_.in(slice));
    const auto adds = [&](const Operand& operand) { return operand.addend && !slice.opens; };
    for (size_t index = 0; index < operands_.size(); ++index) {
      const Operand& operand = operands_[index];
      std::construct_at(views + index, operand.shape, operand.dtype,
                        adds(operand) ? operand.addend->in(slice) : slice.operands[index]);
    }
    kernel_({views, operands_.size()});
    for (size_t index = 0; index < operands_.size(); ++index) {
      if (!adds(operands_[index])) continue;
      const float* const part = operands_[index].addend->in(slice);
      float* const total = slice.floats(index);
      std::transform(part, part + product(operands_[index].shape), total, total, std::plus());
    }
  }

 private:
  static constexpr int64_t view_bytes = sizeof(TensorView);

  struct Operand {
    Sizes shape;
    DType dtype;
    /// For a sum over the batch, where a slice puts its part before that is added to the lane's.
    std::optional<Scratch::Part> addend = {};
  };

  CustomKernel kernel_;
  Scratch scratch_;
  Scratch::Part views_;
  std::vector<Operand> operands_;
};

void lower_custom_call(Lowering& lowering, const Node& node) {
  std::vector<TensorType> types;
  for (const auto* values : {&node.inputs, &node.outputs}) {
    for (const Value value : *values) types.push_back(lowering.graph.type(value));
  }
  const auto has_batch = [](const TensorType& type) { return type.depends_on(batch_name); };
  const auto batched = std::ranges::find_if(types, has_batch);
  const bool is_sliced = attr::CustomCall(node).per_sample() && batched != types.end();

  Task task{.split = is_sliced ? lowering.plan.split_by(batched->shape[0], 0) : Split()};
  for (const Value input : node.inputs) {
    const bool is_whole = is_sliced && !has_batch(lowering.graph.type(input));
    task.operands.push_back(is_whole ? reads_whole(lowering.plain(input))
                                     : reads(lowering.plain(input)));
  }
  std::vector<std::pair<TaskOperand, BufferView>> sums;
  for (const Value output : node.outputs) {
    const BufferView result = lowering.define_plain(output);
    const bool is_sum = is_sliced && !has_batch(lowering.graph.type(output));
    task.operands.push_back(is_sum ? lowering.plan.partial(result, task.split) : writes(result));
    if (is_sum) sums.emplace_back(task.operands.back(), result);
  }
  task.make_kernel = [kernel = CustomKernel(node), types, operands = task.operands,
                      is_sliced](int64_t rows) {
    const CustomSliceKernel run(kernel, types, operands, is_sliced ? rows : 0);
    return Kernel{run, run.scratch_bytes(), "custom"};
  };
  lowering.add(node, std::move(task));
  for (const auto& [parts, total] : sums) lowering.plan.combine(parts, total);
}

}  // namespace

Rules custom_call_rules() { return {{OpId::custom_call, lower_custom_call}}; }

}  // namespace dagweft::onednn
