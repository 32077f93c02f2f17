#include <dagweft/backend/onednn/lowering/rules.hpp>

#include <map>
#include <stdexcept>

#include <dagweft/ir/op.hpp>

namespace dagweft::onednn {
namespace {

const std::map<OpId, Rule>& rules_by_op() {
  static const auto rules = [] {
    std::map<OpId, Rule> all;
    for (const Rules& family : {matmul_rules(), convolution_rules(), movement_rules(),
                                pad_and_flip_rules(), index_rules(), sparse_rules(), row_rules(),
                                window_rules(), attention_rules(), recurrent_rules(), ctc_rules(),
                                custom_call_rules(), row_draws_rules(), exchange_rules()}) {
      all.insert(family.begin(), family.end());
    }
    return all;
  }();
  return rules;
}

}  // namespace

bool only_relabels(const Node& node) {
  return node.op->traits.reshapes || node.is(OpId::permute) || node.is(OpId::detach);
}

bool has_rule(const Node& node) { return rules_by_op().contains(node.op->id); }

Rule rule_for(const Node& node) {
  if (!has_rule(node)) throw std::logic_error("no kernel for " + std::string(node.op->name));
  return rules_by_op().at(node.op->id);
}

Split split_leading(const PlanBuilder& plan, const BufferView& tensor, int64_t whole_axes,
                    double work) {
  if (tensor.rank() <= whole_axes) return {};
  const AxisView view = tensor.around(tensor.layout.end()[-whole_axes]);
  const Dim leading = plan.has_enough_samples() ? view.leading : Dim(view.outer);
  return plan.split_by(leading, std::max(work, static_cast<double>(tensor.elements())));
}

}  // namespace dagweft::onednn
