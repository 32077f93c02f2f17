#include <dagweft/runtime/batching/padding_reads.hpp>

#include <algorithm>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/ops/ctc.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/sym_int.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>
#include <dagweft/runtime/batching/padding_values.hpp>

// An abstract interpretation. An axis is padded if its length follows from a ragged dimension; a
// sample's real elements then come first, and are as many as that formula gives for its own length.
// A node that works along such an axis is safe only if the padding holds a number that is neutral
// to it. An op that has no rule here counts as a reader.

namespace dagweft {
namespace {

class NodeProof : PaddedNode {
 public:
  /// `is_read` is by value.
  NodeProof(const PaddedNode& node, const std::vector<bool>& is_read)
      : PaddedNode(node), is_read_(is_read) {}

  bool is_safe() {
    const Node& node = *node_;
    if (node.inputs.empty()) return source();
    if (node.op->traits.elementwise) {
      follow_elementwise(*this);
      return true;
    }
    if (node.is(OpId::reshape)) return reshape();
    if (node.is(OpId::positions)) return positions();
    const auto has_padding = [&](Value x) { return !padded_axes(graph_.type(x).shape).empty(); };
    return (std::ranges::none_of(node.inputs, has_padding) &&
            std::ranges::none_of(node.outputs, has_padding) && !starts_from_end()) ||
           works_along_axes();
  }

 private:
  bool starts_from_end() const {
    return node_->is(OpId::slice) && is_padded(attr::Slice(*node_).start());
  }

  bool works_along_axes() {
    const Node& node = *node_;
    switch (node.op->id) {
      case OpId::permute: return permute();
      case OpId::slice: return slice();
      case OpId::concat: return concat();
      case OpId::pad: return pad_op();
      case OpId::sum:
      case OpId::amax: return reduction();
      case OpId::softmax:
      case OpId::log_softmax:
      case OpId::argmax: return softmax();
      case OpId::cumsum: return !is_padded(shape()[dim()]) || running_sum();
      case OpId::flip:
      case OpId::roll:
        return std::ranges::none_of(attr::Flip(node).dims(),
                                    [&](int64_t axis) { return is_padded(shape()[axis]); });
      // An index that is valid without padding finds the same element with it.
      case OpId::gather: return !is_padded(shape()[dim()]) || is_sequence(shape()[dim()]);
      case OpId::gather_backward: return scatter();
      case OpId::argsort: return !is_padded(shape()[dim()]);
      case OpId::lookup: return padded_axes(shape()).empty();
      case OpId::resample: return !is_padded(shape()[dim()]) && !is_padded(result_shape()[dim()]);
      case OpId::dense:
      case OpId::row_norm:
      case OpId::rotate_pairs:
      case OpId::softmax_cross_entropy: return !is_padded(shape().back());
      case OpId::window_max:
      case OpId::convolution_input_grad: return padded_axes(shape()) == Sizes{0};
      case OpId::random_uniform: return true;
      case OpId::batched_matmul: return batched_matmul();
      case OpId::attention: return attention();
      case OpId::convolution: return convolution();
      case OpId::ctc_loss: return ctc();
      case OpId::rnn:
      case OpId::gru:
      case OpId::lstm: return recurrence();
      default: return false;
    }
  }

  bool source() {
    const Node& node = *node_;
    if (node.is(OpId::full)) {
      result().everywhere = attr::Full(node).value();
      return padded_axes(attr::Full(node).ratio().value_or(Shape())).empty();
    }
    if (node.is(OpId::constant) && node.data->size() == 1) result().everywhere = node.data->at(0);
    if (!node.is(OpId::input)) return padded_axes(result_shape()).empty();
    if (const auto found = padding_.values.find(node.name()); found != padding_.values.end()) {
      for (const int64_t axis : padded_axes(result_shape())) set_pad(axis, found->second);
    }
    if (const auto found = padding_.lengths.find(node.name()); found != padding_.lengths.end()) {
      result().length = SymInt::named(found->second);
    }
    return true;
  }

  bool positions() {
    result().counts_along = 0;
    return !is_padded(result_shape()[0]) || is_sequence(result_shape()[0]);
  }

  /// Each padded axis must stay whole, or be merged with the batch just before it, or part from it.
  bool reshape() {
    const Shape& from = shape();
    const Shape& to = result_shape();
    const Sizes before = padded_axes(from);
    const Sizes after = padded_axes(to);
    result().everywhere = operand().everywhere;
    result().length = operand().length;
    if (before.size() != after.size()) return false;
    for (size_t index = 0; index < before.size(); ++index) {
      const SymInt old = from[before[index]].formula();
      const SymInt made = to[after[index]].formula();
      const Dim trailing = product(std::span(from).subspan(before[index] + 1));
      if (trailing != product(std::span(to).subspan(after[index] + 1))) return false;
      const SymInt batch = SymInt::named(std::string(batch_name));
      if (old != made && old * batch != made && old != made * batch) return false;
      set_pad(after[index], pad(0, before[index]));
      if (old == made && operand().counts_along == before[index]) {
        result().counts_along = after[index];
      }
    }
    return true;
  }

  bool permute() {
    const Sizes order = node_->attributes["dims"].integers();
    for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
      const int64_t source = resolve_axis(order[axis], shape());
      set_pad(axis, pad(0, source));
      if (operand().counts_along == source) result().counts_along = axis;
    }
    return true;
  }

  bool slice() {
    const attr::Slice part(*node_);
    const Dim& length = shape()[dim()];
    if (starts_from_end()) return operand().repeats_last && dim() == 1;
    result().pads = operand().pads;
    if (part.end() != length) result().pads.erase(dim());
    return !is_padded(length) || is_sequence(length);
  }

  /// Only the last part may be padded along the axis that is joined.
  bool concat() {
    const size_t last = node_->inputs.size() - 1;
    for (const int64_t axis : padded_axes(result_shape())) {
      KnownNumber common = pad(last, axis);
      for (size_t input = 0; input < last; ++input) {
        if (axis == dim() && is_padded(shape(input)[axis])) return false;
        if (axis != dim() && pad(input, axis) != common) common.reset();
      }
      if (axis == dim() && !is_sequence(result_shape()[axis])) return false;
      set_pad(axis, common);
    }
    return true;
  }

  bool pad_op() {
    const attr::Pad frame(*node_);
    const Sizes axes = frame.dims();
    for (size_t index = 0; index < axes.size(); ++index) {
      if (!is_padded(shape()[axes[index]])) continue;
      const int64_t after = frame.amounts()[2 * index + 1];
      const bool continues = pad(0, axes[index]) == frame.value();
      if (!is_sequence(shape()[axes[index]]) || (after > 0 && !continues)) return false;
      if (after >= 0 && continues) set_pad(axes[index], frame.value());
    }
    return true;
  }

  bool reduction() {
    const Sizes reduced = reduced_axes(*node_, shape());
    const bool keeps_axes = result_shape().size() == shape().size();
    for (const int64_t axis : padded_axes(shape())) {
      const KnownNumber number = pad(0, axis);
      const bool is_neutral = node_->is(OpId::sum) ? number == 0 : is_hidden_score(number);
      const auto later = std::ranges::lower_bound(reduced, axis);
      if (later != reduced.end() && *later == axis) {
        if (!is_neutral) return false;
      } else if (is_neutral && padded_axes(result_shape()).size() == padded_axes(shape()).size()) {
        set_pad(keeps_axes ? axis : axis - (later - reduced.begin()), number);
      }
    }
    return true;
  }

  bool softmax() {
    if (!is_padded(shape()[dim()])) return true;
    if (node_->is(OpId::softmax)) set_pad(dim(), 0);
    return is_hidden_score(pad(0, dim())) && is_sequence(shape()[dim()]);
  }

  bool running_sum() const {
    return is_sequence(shape()[dim()]) && (!attr::Cumsum(*node_).reverse() || pad(0, dim()) == 0);
  }

  /// What the padding adds must be 0, since its indices name real places.
  bool scatter() const {
    const Dim& sources = shape()[dim()];
    const Dim& targets = result_shape()[dim()];
    return (!is_padded(sources) || (is_sequence(sources) && pad(0, dim()) == 0)) &&
           (!is_padded(targets) || is_sequence(targets));
  }

  bool batched_matmul() const {
    const attr::BatchedMatmul product(*node_);
    const int64_t left = std::ssize(shape(0)) - (product.transpose_a() ? 2 : 1);
    const int64_t right = std::ssize(shape(1)) - (product.transpose_b() ? 1 : 2);
    return !is_padded(shape()[left]) || pad(0, left) == 0 || pad(1, right) == 0;
  }

  bool attention() const {
    const Dim& keys = shape(1)[1];
    if (is_padded(shape(1)[2]) || is_padded(shape(2)[2])) return false;
    if (!is_padded(keys)) return true;
    if (node_->inputs.size() > 3 && is_hidden_score(pad(3, 3))) return is_sequence(keys);
    return attr::Attention(*node_).is_causal() && shape(0)[1] == keys && is_sequence(keys);
  }

  /// A real output reaches past the real inputs only where the convolution pads them with zeros.
  bool convolution() const {
    const Sizes overhang = attr::Convolution(*node_).padding_end();
    return padded_axes(shape(1)).empty() &&
           std::ranges::all_of(padded_axes(shape()), [&](int64_t axis) {
             if (axis < 2) return axis == 0;
             return is_sequence(shape()[axis]) && (overhang[axis - 2] == 0 || pad(0, axis) == 0);
           });
  }

  /// A length that is valid without padding ends before it. The layer's default for the steps is
  /// the padded length itself, which `source` has refused.
  bool ctc() const {
    const bool knows_labels =
        !is_padded(shape(1)[1]) || node_->inputs.size() > 3 || pad(1, 1) == ctc_padding;
    return knows_labels && !is_padded(shape()[2]);
  }

  bool recurrence() {
    if (!is_padded(shape()[1])) return true;
    const bool has_lengths = operand(node_->inputs.size() - 1).length == shape()[1].formula();
    const bool is_reversed = attr::Rnn(*node_).reverse();
    result().repeats_last = has_lengths && !is_reversed;
    const bool gives_last_cell = node_->is(OpId::lstm) && is_read_[node_->outputs[1].id];
    return is_sequence(shape()[1]) && (has_lengths || !(is_reversed || gives_last_cell));
  }

  const std::vector<bool>& is_read_;
};

}  // namespace

const Node* first_reader_of_padding(const Graph& graph, const std::vector<Value>& results,
                                    const Padding& padding) {
  // A layer that builds the padded length into its nodes as a number hides it from the rules.
  std::set<const Origin*> assuming;
  for (const Constraint& assumed : graph.constraints.assumed) {
    if (depends_on_any(assumed.left, padding.dimensions)) assuming.insert(assumed.origin.get());
  }
  const std::vector<bool> is_live = live_nodes(graph, results);
  std::vector<bool> is_read(graph.value_count());
  for (const Value value : results) is_read[value.id] = true;
  for (size_t position = 0; position < is_live.size(); ++position) {
    if (!is_live[position]) continue;
    for (const Value input : graph.nodes()[position].inputs) is_read[input.id] = true;
  }
  std::vector<PaddingFacts> facts(graph.value_count());
  for (size_t position = 0; position < is_live.size(); ++position) {
    const Node& node = graph.nodes()[position];
    if (!is_live[position]) continue;
    if (assuming.contains(node.provenance.origin.get()) ||
        !NodeProof({graph, node, padding, facts}, is_read).is_safe())
      return &node;
  }
  return nullptr;
}

}  // namespace dagweft
