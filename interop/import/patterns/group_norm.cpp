// PyTorch writes a group norm as an instance norm of [batch, groups, rest], with unit weights.

#include <algorithm>

#include <dagweft/interop/import/patterns/patterns.hpp>

namespace dagweft::importer {
namespace {

bool is_fixed_at(const Weight& weight, float value) {
  const std::vector<float>& reals = weight.values.known->reals;
  return std::ranges::count(reals, value) == std::ssize(reals);
}

}  // namespace

Tensor as_group_norm(const Tensor& x) {
  const Step* norm = x.made_by("reshape") ? x.step->inputs[0].made_by("instance_norm") : nullptr;
  if (!norm || norm->weights.empty() || !is_fixed_at(norm->weights[0], 1) ||
      !is_fixed_at(norm->weights[1], 0))
    return {};
  const Tensor& grouped = norm->inputs[0];
  if (!grouped.made_by("reshape") || x.rank() < 3 || x.dim(0) != grouped.dim(0)) return {};
  const Tensor& input = grouped.step->inputs[0];
  const int64_t groups = grouped.dim(1).value();
  if (input.shape != x.shape || !x.dim(1).fixed() || x.dim(1).value() % groups != 0) return {};
  Step layer{"group_norm", {input}, {{"num_groups", groups}, {"affine", false}}};
  if (const Json& eps = norm->attributes["eps"]; !eps.is_null()) layer.attributes.set("eps", eps);
  return emit(std::move(layer), x.shape);
}

}  // namespace dagweft::importer
