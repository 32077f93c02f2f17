// x / max(sqrt(sum(x * x)), eps). Spelt out, its gradient at a vector of zeros would be NaN.

#include <cmath>

#include <dagweft/interop/import/tensors/patterns/patterns.hpp>

namespace dagweft::importer {

ImportedTensor as_unit_vectors(const ImportedTensor& x) {
  const Step* quotient = x.made_by(OpId::div);
  if (!quotient) return {};
  const ImportedTensor& vectors = quotient->inputs[0];
  const ImportedTensor& divisor = quotient->inputs[1];
  const Step* spread = divisor.made_by(OpId::expand);
  const Step* bound = (spread ? spread->inputs[0] : divisor).made_by(OpId::clamp);
  if (!bound || !bound->attributes["max"].is_null()) return {};
  const Json& eps = bound->attributes["min"];
  if (!eps.is_number() || eps.number() < 0 || std::isinf(eps.number())) return {};

  const Step* root = bound->inputs[0].made_by(OpId::sqrt);
  const Step* total = root ? root->inputs[0].made_by(OpId::sum) : nullptr;
  if (!total || total->attributes["keepdim"].is_null()) return {};
  if (!base_of_square(total->inputs[0]).is(vectors)) return {};
  return emit({OpId::normalize, {vectors}, {{"dim", total->attributes["dim"]}, {"eps", eps}}},
              vectors.shape);
}

}  // namespace dagweft::importer
