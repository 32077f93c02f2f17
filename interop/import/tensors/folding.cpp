#include <dagweft/interop/import/tensors/folding.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/tensors/movement.hpp>

namespace dagweft::importer {
namespace {

using Outcome = std::optional<SymInt>;
using Operand = const SymInt&;

/// A function of one operand ignores the second.
struct Formula {
  double (*of_reals)(double, double) = nullptr;
  Outcome (*of_lengths)(Operand, Operand) = nullptr;
  bool gives_truth = false;
};

Outcome is_less(Operand a, Operand b) {
  if (a.fixed() && b.fixed()) return a.value() < b.value();
  // A sentinel such as the largest int64 is beyond every length.
  if (b.fixed() && std::abs(b.value() / far_end) > 0) return b.value() > 0;
  if (a.fixed() && std::abs(a.value() / far_end) > 0) return a.value() < 0;
  if ((b - a).is_at_least(1)) return 1;
  return (a - b).is_at_least(0) ? Outcome(0) : std::nullopt;
}

Outcome negation(const Outcome& truth) { return truth ? Outcome(1 - *truth) : truth; }

Outcome is_equal(Operand a, Operand b) {
  if (a == b) return 1;
  return is_less(a, b) == 1 || is_less(b, a) == 1 ? Outcome(0) : std::nullopt;
}

Outcome smaller_or_larger(Operand a, Operand b, bool wants_smaller) {
  if (const Outcome less = is_less(a, b)) return (less == 1) == wants_smaller ? a : b;
  return wants_smaller ? smaller(a, b) : larger(a, b);
}

Formula truth(double (*of_reals)(double, double), Outcome (*of_lengths)(Operand, Operand)) {
  return {of_reals, of_lengths, true};
}

const std::map<OpId, Formula>& formulas() {
  using D = double;
  using L = Operand;
  static const std::map<OpId, Formula> table = {
      {OpId::add, {[](D a, D b) { return a + b; }, [](L a, L b) { return Outcome(a + b); }}},
      {OpId::sub, {[](D a, D b) { return a - b; }, [](L a, L b) { return Outcome(a - b); }}},
      {OpId::mul, {[](D a, D b) { return a * b; }, [](L a, L b) { return Outcome(a * b); }}},
      {OpId::neg, {[](D a, D) { return -a; }, [](L a, L) { return Outcome(0 - a); }}},
      {OpId::abs,
       {[](D a, D) { return std::abs(a); }, [](L a, L) { return Outcome(larger(a, 0 - a)); }}},
      {OpId::div, {[](D a, D b) { return a / b; }}},
      {OpId::pow, {[](D a, D b) { return std::pow(a, b); }}},
      {OpId::sqrt, {[](D a, D) { return std::sqrt(a); }}},
      {OpId::exp, {[](D a, D) { return std::exp(a); }}},
      {OpId::log, {[](D a, D) { return std::log(a); }}},
      {OpId::sin, {[](D a, D) { return std::sin(a); }}},
      {OpId::cos, {[](D a, D) { return std::cos(a); }}},
      {OpId::floor, {[](D a, D) { return std::floor(a); }}},
      {OpId::ceil, {[](D a, D) { return std::ceil(a); }}},
      {OpId::round, {[](D a, D) { return std::nearbyint(a); }}},
      {OpId::floor_divide, {nullptr, [](L a, L b) { return Outcome(a / b); }}},
      {OpId::remainder, {nullptr, [](L a, L b) { return Outcome(a - a / b * b); }}},
      {OpId::sign,
       {nullptr,
        [](L a, L) {
          const Outcome above = is_less(0, a);
          const Outcome below = is_less(a, 0);
          return above && below ? Outcome(*above - *below) : std::nullopt;
        }}},
      {OpId::minimum,
       {[](D a, D b) { return a < b || std::isnan(a) ? a : b; },
        [](L a, L b) { return smaller_or_larger(a, b, true); }}},
      {OpId::maximum,
       {[](D a, D b) { return a > b || std::isnan(a) ? a : b; },
        [](L a, L b) { return smaller_or_larger(a, b, false); }}},
      {OpId::eq, truth([](D a, D b) -> D { return a == b; }, is_equal)},
      {OpId::ne, truth([](D a, D b) -> D { return a != b; },
                       [](L a, L b) { return negation(is_equal(a, b)); })},
      {OpId::lt, truth([](D a, D b) -> D { return a < b; }, is_less)},
      {OpId::gt,
       truth([](D a, D b) -> D { return a > b; }, [](L a, L b) { return is_less(b, a); })},
      {OpId::le, truth([](D a, D b) -> D { return a <= b; },
                       [](L a, L b) { return negation(is_less(b, a)); })},
      {OpId::ge, truth([](D a, D b) -> D { return a >= b; },
                       [](L a, L b) { return negation(is_less(a, b)); })},
      {OpId::logical_not, truth(nullptr, [](L a, L) { return negation(a); })},
      {OpId::logical_and, truth(nullptr, [](L a, L b) { return Outcome(a * b); })},
      {OpId::logical_or, truth(nullptr, [](L a, L b) { return Outcome(a + b - a * b); })},
  };
  return table;
}

std::optional<ConstantValue> fold_reals(const Formula& formula, const ConstantValue& a,
                                        const ConstantValue& b) {
  if (!formula.of_reals || !a.formulas.empty() || !b.formulas.empty()) return std::nullopt;
  const ElementType type = a.doubles.empty() ? ElementType::float32 : ElementType::float64;
  ConstantValue result;
  for (int64_t index = 0; index < a.size(); ++index) {
    const double value = formula.of_reals(a.number(index), b.number(index));
    formula.gives_truth ? result.integers.push_back(static_cast<int64_t>(value))
                        : result.append_real(value, type);
  }
  return result;
}

std::optional<ConstantValue> fold_lengths(const Formula& formula, const ConstantValue& a,
                                          const ConstantValue& b) {
  if (!formula.of_lengths) return std::nullopt;
  ConstantValue result;
  for (int64_t index = 0; index < a.size(); ++index) {
    const Outcome value = formula.of_lengths(a.length(index), b.length(index));
    if (!value) return std::nullopt;
    result.append(*value, ElementType::int64);
  }
  return result;
}

ConstantValue fold_choice(const ImportedTensors& operands) {
  ConstantValue result;
  const ConstantValue& condition = *operands[0].known;
  for (int64_t index = 0; index < condition.size(); ++index) {
    result.append(*operands[condition.number(index) != 0 ? 1 : 2].known, index);
  }
  return result;
}

}  // namespace

std::optional<ConstantValue> fold(OpId op, const ImportedTensors& operands, const Lengths& shape) {
  const auto formula = formulas().find(op);
  if (formula == formulas().end() && op != OpId::where) return std::nullopt;
  if (!std::ranges::all_of(operands, &ImportedTensor::is_known)) return std::nullopt;
  if (std::ranges::any_of(operands, &ImportedTensor::learns)) return std::nullopt;
  const int64_t count = product(values_of(shape));
  if (count > max_computed_elements) return std::nullopt;
  ImportedTensors whole;
  for (const ImportedTensor& operand : operands) {
    if (count > max_formulas && !operand.is_constant()) return std::nullopt;
    whole.push_back(expand(operand, shape));
  }
  whole[0].builder->budget.spend(count * cost_of_computing);
  if (op == OpId::where) return fold_choice(whole);
  const auto fold_all = is_real(whole[0].type) ? fold_reals : fold_lengths;
  return fold_all(formula->second, *whole[0].known, *whole.back().known);
}

}  // namespace dagweft::importer
