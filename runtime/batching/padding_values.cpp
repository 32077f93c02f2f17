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

}  // namespace

bool is_hidden_score(KnownNumber number) { return number && *number <= -1e4; }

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

}  // namespace dagweft
