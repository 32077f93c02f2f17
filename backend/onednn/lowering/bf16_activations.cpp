#include <dagweft/backend/onednn/lowering/bf16_activations.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

bool multiplies_by_weight(const Node& node) {
  return node.is(OpId::dense) || node.is(OpId::convolution) ||
         node.is(OpId::convolution_input_grad);
}

/// Other ops, such as a norm, a softmax or a loss, keep their operands in f32, as under PyTorch's
/// autocast. So do comparisons and maxima, where rounding would make ties.
bool takes_bf16(const Node& node) {
  const Traits& traits = node.op->traits;
  return (traits.elementwise && !traits.comparison) || multiplies_by_weight(node) ||
         node.is(OpId::dense_weight_grad) || node.is(OpId::convolution_weight_grad) ||
         node.is(OpId::sum) || node.is(OpId::moments);
}

bool is_backward(const Node* node) { return node->provenance.phase == Phase::backward; }

/// What the readers of a value have in common, through any views of it.
struct Readers {
  bool all_take_bf16 = true;
  bool some_in_backward = false;
  bool some_sum = false;
};

std::vector<Readers> summarize_readers(const Graph& graph, const Uses& uses) {
  std::vector<Readers> all(graph.value_count());
  for (size_t id = all.size(); id-- > 0;) {
    const Value value{static_cast<uint32_t>(id)};
    Readers& readers = all[id];
    readers.all_take_bf16 = !uses.escapes(value);
    for (const Node* node : uses.readers(value)) {
      const Readers one = only_relabels(*node)
                              ? all[node->outputs[0].id]
                              : Readers{takes_bf16(*node), is_backward(node), node->is(OpId::sum)};
      readers.all_take_bf16 &= one.all_take_bf16;
      readers.some_in_backward |= one.some_in_backward;
      readers.some_sum |= one.some_sum;
    }
  }
  return all;
}

}  // namespace

std::vector<bool> kept_in_bf16(const Graph& graph, const Uses& uses,
                               const BackendOptions& options) {
  std::vector<bool> kept(graph.value_count());
  if (options.precision != Precision::bf16) return kept;
  const int64_t least_bytes = options.split_small_work ? 0 : core_cache_bytes() / 16;
  const std::vector<Readers> readers = summarize_readers(graph, uses);
  std::vector<bool> follows_product(kept.size());
  // A recomputed activation is not one. It must stay equal to what forward computed.
  std::vector<bool> is_gradient(kept.size());
  for (const Node& node : graph.nodes()) {
    const auto any_input = [&](const std::vector<bool>& marked) {
      return std::ranges::any_of(node.inputs, [&](Value input) { return marked[input.id]; });
    };
    for (const Value output : node.outputs)
      is_gradient[output.id] =
          is_backward(&node) && (node.inputs.empty() || any_input(is_gradient));
    const Value value = node.outputs[0];
    const bool passes_on = node.op->traits.elementwise || only_relabels(node);
    follows_product[value.id] =
        multiplies_by_weight(node) || (passes_on && any_input(follows_product));

    const TensorType& type = graph.type(value);
    const Readers& own = readers[value.id];
    const bool waits = is_backward(&node)
                           ? is_gradient[value.id] && own.some_sum && !uses.sole_reader(value)
                           : node.provenance.phase == Phase::forward && own.some_in_backward;
    kept[value.id] = waits && own.all_take_bf16 && follows_product[value.id] &&
                     !only_relabels(node) && type.dtype == DType::float32 &&
                     type.depends_on(batch_name) && type.bytes() > least_bytes;
  }
  return kept;
}

}  // namespace dagweft::onednn
