#include <dagweft/runtime/batching/padding_values.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

KnownNumber function_result(OpId op, double x, DType dtype) {
  switch (op) {
    case OpId::cast:
      if (dtype == DType::boolean) return x != 0;
      return dtype == DType::int32 ? std::trunc(x) : x;
    case OpId::expand:
    case OpId::detach: return x;
    case OpId::neg: return -x;
    case OpId::abs: return std::abs(x);
    case OpId::exp: return std::exp(x);
    case OpId::log: return std::log(x);
    case OpId::sqrt: return std::sqrt(x);
    case OpId::tanh: return std::tanh(x);
    case OpId::relu: return std::max(x, 0.0);
    case OpId::gelu:
    case OpId::silu: return x == 0 ? KnownNumber(0) : std::nullopt;
    default: return std::nullopt;
  }
}

KnownNumber operator_result(OpId op, double a, double b) {
  switch (op) {
    case OpId::add: return a + b;
    case OpId::sub: return a - b;
    case OpId::mul: return a * b;
    case OpId::div: return a / b;
    case OpId::pow: return std::pow(a, b);
    case OpId::maximum: return std::max(a, b);
    case OpId::minimum: return std::min(a, b);
    case OpId::eq: return a == b;
    case OpId::ne: return a != b;
    case OpId::lt: return a < b;
    case OpId::le: return a <= b;
    case OpId::gt: return a > b;
    case OpId::ge: return a >= b;
    default: return std::nullopt;
  }
}

/// Where one of the two operands is unknown.
KnownNumber absorbing_result(OpId op, KnownNumber a, KnownNumber b) {
  if ((op == OpId::mul && (a == 0 || b == 0)) || (op == OpId::div && a == 0)) return 0;
  if (op == OpId::add && is_hidden_score(a ? a : b)) return a ? a : b;
  if (op == OpId::sub && b && is_hidden_score(-*b)) return -*b;
  if (op == OpId::sub && is_hidden_score(a)) return a;
  return std::nullopt;
}

/// An unknown operand is any finite number.
KnownNumber elementwise_result(const Graph& graph, const Node& node,
                               std::span<const KnownNumber> operands) {
  const OpId op = node.op->id;
  if (op == OpId::where) {
    if (operands[0]) return operands[*operands[0] != 0 ? 1 : 2];
    return operands[1] == operands[2] ? operands[1] : std::nullopt;
  }
  if (operands.size() == 1 && operands[0]) {
    return function_result(op, *operands[0], graph.type(node.outputs[0]).dtype);
  }
  if (operands.size() != 2) return std::nullopt;
  if (operands[0] && operands[1]) return operator_result(op, *operands[0], *operands[1]);
  return absorbing_result(op, operands[0], operands[1]);
}

class ElementwiseRule : PaddedNode {
 public:
  explicit ElementwiseRule(const PaddedNode& node) : PaddedNode(node) {}

  void follow() {
    const size_t count = node_->inputs.size();
    std::vector<KnownNumber> numbers(count);
    for (size_t input = 0; input < count; ++input) numbers[input] = operand(input).everywhere;
    result().everywhere = elementwise_result(graph_, *node_, numbers);
    for (const int64_t axis : padded_axes(result_shape())) {
      for (size_t input = 0; input < count; ++input) {
        numbers[input] = pad(input, axis - added_axes(input));
      }
      set_pad(axis, elementwise_result(graph_, *node_, numbers));
    }
    const bool is_bool = graph_.type(node_->outputs[0]).dtype == DType::boolean;
    if (node_->is(OpId::expand) || (node_->is(OpId::cast) && !is_bool)) {
      result().length = operand().length;
      if (operand().counts_along) result().counts_along = *operand().counts_along + added_axes(0);
    }
    if (count == 2) {
      follow_lengths();
      compare_places();
    }
  }

 private:
  int64_t added_axes(size_t input) const {
    return std::ssize(result_shape()) - std::ssize(shape(input));
  }

  /// As in `length - 1`.
  void follow_lengths() {
    const Node& node = *node_;
    const KnownNumber shift = operand(1).everywhere;
    if ((node.is(OpId::add) || node.is(OpId::sub)) && operand().length && shift &&
        std::abs(*shift) < INT32_MAX && *shift == std::trunc(*shift)) {
      result().length =
          *operand().length + static_cast<int64_t>(node.is(OpId::add) ? *shift : -*shift);
    }
  }

  /// Finds masks that are made as `arange(time) < length`, and causal ones.
  void compare_places() {
    const Node& node = *node_;
    const bool is_less = node.is(OpId::lt) || node.is(OpId::le);
    if (!is_less && !node.is(OpId::gt) && !node.is(OpId::ge)) return;
    for (const size_t own : {0, 1}) {
      if (!operand(own).counts_along) continue;
      const int64_t axis = *operand(own).counts_along + added_axes(own);
      const Dim& length = result_shape()[axis];
      const PaddingFacts& other = operand(1 - own);
      const int64_t other_axis = other.counts_along.value_or(0) + added_axes(1 - own);
      // A place in the padding is past every real one, and is at least the length.
      const bool is_past =
          other.counts_along && other_axis != axis && result_shape()[other_axis] == length;
      const bool splits_at_length = (node.is(OpId::lt) || node.is(OpId::ge)) == (own == 0);
      if (is_past || (splits_at_length && other.length == length.formula()))
        set_pad(axis, is_less == (own == 1));
    }
  }
};

}  // namespace

void follow_elementwise(const PaddedNode& node) { ElementwiseRule(node).follow(); }

}  // namespace dagweft
