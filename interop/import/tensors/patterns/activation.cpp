// Activations of the form x * gate(x).

#include <algorithm>
#include <numbers>

#include <dagweft/interop/import/tensors/patterns/patterns.hpp>

namespace dagweft::importer {
namespace {

constexpr double cubic_share = 0.044715;

/// The coefficient `c` if `term` is `c * x^power`, and else 0.
double coefficient_of_power(const ImportedTensor& term, const ImportedTensor& x, double power) {
  if (term.is(x)) return power == 1 ? 1 : 0;
  if (term.made_by(OpId::pow)) {
    return term.step->inputs[0].is(x) && term.step->inputs[1].number() == power ? 1 : 0;
  }
  const auto [base, scale] = unscaled(term);
  if (base.is(x) || base.made_by(OpId::pow)) return scale * coefficient_of_power(base, x, power);
  const Product product(term);
  const bool fits =
      product.divisors.empty() && std::ssize(product.factors) == power &&
      std::ranges::all_of(product.factors, [&](const ImportedTensor& f) { return f.is(x); });
  return fits ? product.coefficient : 0;
}

/// `sqrt(2 / pi) * (x + 0.044715 * x^3)`, or the same with `x` before the bracket.
bool is_gelu_argument(const ImportedTensor& argument, const ImportedTensor& x) {
  const Product product(argument);
  const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  if (!product.divisors.empty() || !is_about(product.coefficient, slope)) return false;
  const ImportedTensors& factors = product.factors;
  for (size_t place = 0; place < 2; ++place) {
    if (factors.size() == 1 && factors[0].made_by(OpId::add)) {
      const ImportedTensors& terms = factors[0].step->inputs;
      if (terms[place].is(x) && is_about(coefficient_of_power(terms[1 - place], x, 3), cubic_share))
        return true;
    } else if (factors.size() == 2 && factors[place].is(x)) {
      const auto [square, one] = unshifted(factors[1 - place]);
      if (one == 1 && is_about(coefficient_of_power(square, x, 2), cubic_share)) return true;
    }
  }
  return false;
}

ImportedTensor gated_activation(const ImportedTensor& x, const ImportedTensor& gate,
                                double coefficient) {
  const auto layer = [&](OpId op, Object attributes = {}) {
    return emit({op, {x}, std::move(attributes)}, x.shape);
  };
  const auto is_of_x = [&](OpId op) {
    return gate.made_by(op) && gate.step->inputs[0].is(x) && coefficient == 1;
  };
  if (is_of_x(OpId::sigmoid)) return layer(OpId::silu);
  if (is_of_x(OpId::hardsigmoid)) return layer(OpId::hardswish);

  const auto [curve, one] = unshifted(gate);
  if (one != 1 || coefficient != 0.5) return {};
  if (curve.made_by(OpId::erf) &&
      is_about(coefficient_of_power(curve.step->inputs[0], x, 1), 1 / std::numbers::sqrt2)) {
    return layer(OpId::gelu);
  }
  if (curve.made_by(OpId::tanh) && is_gelu_argument(curve.step->inputs[0], x)) {
    return layer(OpId::gelu, {{"approximate", "tanh"}});
  }
  return {};
}

}  // namespace

ImportedTensor as_gated_activation(const ImportedTensor& x) {
  if (!x.made_by(OpId::mul) && !x.made_by(OpId::div)) return {};
  const auto [core, outer_scale] = unscaled(x);
  if (!core.made_by(OpId::mul)) return {};
  for (size_t place = 0; place < 2; ++place) {
    const ImportedTensor& factor = core.step->inputs[place];
    const auto [gate, gate_scale] = unscaled(core.step->inputs[1 - place]);
    for (const auto& [input, scale] : {std::pair(factor, 1.0), unscaled(factor)}) {
      if (ImportedTensor layer = gated_activation(input, gate, outer_scale * gate_scale * scale))
        return layer;
    }
  }
  return {};
}

}  // namespace dagweft::importer
