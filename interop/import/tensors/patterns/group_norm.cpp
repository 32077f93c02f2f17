// PyTorch writes a group norm as an instance norm of [batch, groups, rest], with unit weights.

#include <dagweft/interop/import/tensors/patterns/patterns.hpp>

namespace dagweft::importer {
namespace {

bool is_all(const Weight& weight, float value) {
  return weight.values.known->number(0) == value && weight.values.known->is_uniform();
}

bool has_unit_weights(const Step& norm) {
  return norm.weights.empty() || (is_all(norm.weights[0], 1) && is_all(norm.weights[1], 0));
}

}  // namespace

ImportedTensor as_group_norm(const ImportedTensor& x) {
  const Step* norm =
      x.made_by(OpId::reshape) ? x.step->inputs[0].made_by(OpId::instance_norm) : nullptr;
  if (!norm || !has_unit_weights(*norm)) return {};
  const ImportedTensor& grouped = norm->inputs[0];
  if (!grouped.made_by(OpId::reshape) || x.rank() < 3 || x.dim(0) != grouped.dim(0)) return {};
  const ImportedTensor& input = grouped.step->inputs[0];
  const int64_t groups = grouped.dim(1).value();
  if (input.shape != x.shape || !x.dim(1).fixed() || x.dim(1).value() % groups != 0) return {};
  Step layer{OpId::group_norm, {input}, {{"num_groups", groups}, {"affine", false}}};
  if (const Json& eps = norm->attributes["eps"]; !eps.is_null()) layer.attributes.set("eps", eps);
  return emit(std::move(layer), x.shape);
}

}  // namespace dagweft::importer
