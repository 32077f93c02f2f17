// (x - mean(x)) / sqrt(mean((x - mean(x))^2) + eps), and the same without the mean.

#include <cmath>

#include <dagweft/interop/import/tensors/patterns/patterns.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::importer {
namespace {

/// What `x` is the mean of, over its last axes, with those kept.
struct RowMean {
  explicit RowMean(const ImportedTensor& x) {
    const Step* mean = x.made_by(OpId::mean);
    if (!mean || mean->attributes["keepdim"].is_null()) return;
    const Sizes axes = mean->attributes["dim"].integers();
    if (axes != axis_range(axes[0], x.rank())) return;
    of = mean->inputs[0];
    row = Lengths(of.shape.begin() + axes[0], of.shape.end());
  }

  ImportedTensor of;
  Lengths row;
};

/// If `x` is `y - mean(y)` over such rows, `y`. Some exporters compute that difference twice.
ImportedTensor uncentred(const ImportedTensor& x, const Lengths& row) {
  const Step* difference = x.made_by(OpId::sub);
  if (!difference) return {};
  const RowMean mean(difference->inputs[1]);
  return mean.of && mean.of.is(difference->inputs[0]) && mean.row == row ? mean.of
                                                                         : ImportedTensor();
}

/// The numerator, and what is under the root, of `a / sqrt(b)` or `a * (1 / sqrt(b))`.
std::pair<ImportedTensor, ImportedTensor> over_root(const ImportedTensor& x) {
  const ImportedTensors& operands = x.step->inputs;
  if (x.made_by(OpId::div) && operands[1].made_by(OpId::sqrt)) {
    return {operands[0], operands[1].step->inputs[0]};
  }
  for (size_t place = 0; x.made_by(OpId::mul) && place < 2; ++place) {
    const Step* inverse = operands[place].made_by(OpId::div);
    if (!inverse || inverse->inputs[0].number() != 1 || !inverse->inputs[1].made_by(OpId::sqrt))
      continue;
    return {operands[1 - place], inverse->inputs[1].step->inputs[0]};
  }
  return {};
}

}  // namespace

ImportedTensor as_row_norm(const ImportedTensor& x) {
  const auto [numerator, radicand] = over_root(x);
  const auto [variance, eps] = unshifted(radicand);
  const RowMean mean(variance);
  const ImportedTensor deviation = base_of_square(mean.of);
  if (!deviation || !(eps >= 0) || std::isinf(eps) || !all_fixed(mean.row)) return {};

  const ImportedTensor input = uncentred(numerator, mean.row);
  const bool is_centred = input && input.is(uncentred(deviation, mean.row));
  if (!is_centred && !numerator.is(deviation)) return {};
  Step layer{is_centred ? OpId::layer_norm : OpId::rms_norm, {is_centred ? input : numerator}};
  if (mean.row.size() > 1) layer.attributes.set("normalized_shape", written(mean.row));
  layer.attributes.set("eps", written_real(eps));
  layer.attributes.set("elementwise_affine", false);
  return emit(std::move(layer), x.shape);
}

}  // namespace dagweft::importer
