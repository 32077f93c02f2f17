#include <dagweft/interop/import/tensors/patterns/patterns.hpp>

#include <cmath>

namespace dagweft::importer {
namespace {

/// No pattern is deeper, and a bound keeps the time linear.
constexpr int deepest_product = 4;

/// The number, if it does not add axes to `whole`'s other operand.
std::optional<double> plain_number(const Step& whole, size_t index) {
  if (whole.inputs[index].rank() > whole.inputs[1 - index].rank()) return std::nullopt;
  return whole.inputs[index].number();
}

void collect_factors(Product& product, const ImportedTensor& x, bool is_below, int depth) {
  const bool divides = x.made_by(OpId::div);
  if (depth < deepest_product && (divides || x.made_by(OpId::mul))) {
    collect_factors(product, x.step->inputs[0], is_below, depth + 1);
    collect_factors(product, x.step->inputs[1], is_below != divides, depth + 1);
  } else if (const std::optional<double> number = x.number()) {
    product.coefficient *= is_below ? 1 / *number : *number;
  } else {
    (is_below ? product.divisors : product.factors).push_back(x);
  }
}

}  // namespace

ImportedTensor recovered(const ImportedTensor& x) {
  if (!x.step || x.type != ElementType::float32) return x;
  for (const auto pattern : {as_learned_scale_or_shift, as_row_norm, as_group_norm, as_unit_vectors,
                             as_gated_activation, as_attention}) {
    if (ImportedTensor layer = pattern(x); layer && layer.shape == x.shape) return layer;
  }
  return x;
}

Product::Product(const ImportedTensor& x) { collect_factors(*this, x, false, 0); }

ImportedTensor base_of_square(const ImportedTensor& x) {
  if (!x.step || x.step->inputs.size() != 2) return {};
  const ImportedTensors& operands = x.step->inputs;
  const bool squares = (x.made_by(OpId::mul) && operands[0].is(operands[1])) ||
                       (x.made_by(OpId::pow) && operands[1].number() == 2);
  return squares && operands[0].shape == x.shape ? operands[0] : ImportedTensor();
}

std::pair<ImportedTensor, double> unscaled(const ImportedTensor& x) {
  std::pair<ImportedTensor, double> result = {x, 1};
  for (int depth = 0; depth < deepest_product; ++depth) {
    const Step* step = result.first.step;
    const bool multiplies = result.first.made_by(OpId::mul);
    if (!multiplies && !result.first.made_by(OpId::div)) break;
    const size_t place = multiplies && plain_number(*step, 0) ? 0 : 1;
    const std::optional<double> number = plain_number(*step, place);
    if (!number) break;
    result = {step->inputs[1 - place], result.second * (multiplies ? *number : 1 / *number)};
  }
  return result;
}

std::pair<ImportedTensor, double> unshifted(const ImportedTensor& x) {
  for (size_t place = 0; x.made_by(OpId::add) && place < 2; ++place) {
    if (const auto number = plain_number(*x.step, place))
      return {x.step->inputs[1 - place], *number};
  }
  return {};
}

bool is_about(double value, double wanted) { return std::abs(value - wanted) <= 1e-5 * wanted; }

}  // namespace dagweft::importer
