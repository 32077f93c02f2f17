#pragma once

#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/sym_int.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>

namespace dagweft {

/// A number that some elements are all known to hold.
using KnownNumber = std::optional<double>;

/// Whether softmax and max pass over it. Models hide a score by adding -1e4 as well as -inf.
inline bool is_hidden_score(KnownNumber number) { return number && *number <= -1e4; }

/// What is known of a value in a padded batch.
struct PaddingFacts {
  /// By axis: what the value holds where that axis, and no other, is in its padding.
  std::map<int64_t, double> pads;
  KnownNumber everywhere;
  std::optional<int64_t> counts_along;  ///< The axis along which it is 0, 1, 2, ...
  std::optional<SymInt> length;         ///< It is this formula of each sample's own lengths.
  bool repeats_last = false;            ///< Its padding repeats its last real step.
};

/// A node, with the facts of its operands and those that a rule finds for its first result.
class PaddedNode {
 public:
  /// `facts` is by value.
  PaddedNode(const Graph& graph, const Node& node, const Padding& padding,
             std::vector<PaddingFacts>& facts)
      : graph_(graph), node_(&node), padding_(padding), facts_(facts) {}

 protected:
  const Shape& shape(size_t input = 0) const { return graph_.type(node_->inputs[input]).shape; }
  const Shape& result_shape() const { return graph_.type(node_->outputs[0]).shape; }
  const PaddingFacts& operand(size_t input = 0) const { return facts_[node_->inputs[input].id]; }
  PaddingFacts& result() { return facts_[node_->outputs[0].id]; }
  int64_t dim() const { return resolve_axis(node_->attributes["dim"].integer(), shape()); }

  bool is_padded(const Dim& dim) const { return depends_on_any(dim, padding_.dimensions); }
  /// Padded, and not merged with the batch.
  bool is_sequence(const Dim& dim) const { return is_padded(dim) && !dim.depends_on(batch_name); }
  Sizes padded_axes(const Shape& shape) const {
    Sizes axes = axis_range(0, std::ssize(shape));
    std::erase_if(axes, [&](int64_t axis) { return !is_padded(shape[axis]); });
    return axes;
  }
  KnownNumber pad(size_t input, int64_t axis) const {
    const PaddingFacts& facts = operand(input);
    return facts.pads.contains(axis) ? facts.pads.at(axis) : facts.everywhere;
  }
  void set_pad(int64_t axis, KnownNumber number) {
    if (number) result().pads[axis] = *number;
  }

  const Graph& graph_;
  const Node* node_;
  const Padding& padding_;
  std::vector<PaddingFacts>& facts_;
};

}  // namespace dagweft
