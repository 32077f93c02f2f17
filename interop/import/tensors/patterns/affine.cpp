// A constant scale or shift after a layer that could have learned it.

#include <algorithm>
#include <cmath>

#include <dagweft/interop/import/tensors/movement.hpp>
#include <dagweft/interop/import/tensors/patterns/patterns.hpp>

namespace dagweft::importer {
namespace {

/// Whether the constant has one value for each place of the axes from `first` up to `last`.
bool spans(const ImportedTensor& constant, const ImportedTensor& x, int64_t first, int64_t last) {
  if (!constant.can_be_weight() || constant.rank() > x.rank()) return false;
  // The validator has yet to refuse a layer whose input lacks those axes.
  if (first < 0 || last > x.rank()) return false;
  // A mask's infinities could not be trained.
  if (!std::ranges::all_of(constant.known->reals, [](float v) { return std::isfinite(v); }))
    return false;
  Lengths given = constant.shape;
  given.insert(given.begin(), x.rank() - constant.rank(), 1);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (given[axis] != (axis >= first && axis < last ? x.shape[axis] : 1)) return false;
  }
  return true;
}

ImportedTensor everywhere(const ImportedTensor& model, double value) {
  return expand(model.builder->scalar(model.type, value), model.shape);
}

ImportedTensor with_bias(const ImportedTensor& x, const ImportedTensor& constant) {
  const bool is_dense = x.made_by(OpId::linear);
  const int64_t axis = is_dense ? x.rank() - 1 : 1;
  if (x.step->attributes["bias"] != Json(false) || !spans(constant, x, axis, axis + 1)) return {};
  Step layer = *x.step;
  layer.attributes.erase("bias");
  layer.weights.push_back({"bias", reshape(constant, {x.shape[axis]})});
  return emit(std::move(layer), x.shape);
}

ImportedTensor with_row_weights(const ImportedTensor& x, const ImportedTensor& constant,
                                bool scales) {
  const Json& stated = x.step->attributes["normalized_shape"];
  const int64_t first = x.rank() - (stated.is_null() ? 1 : std::ssize(stated.list()));
  const size_t weights_before = scales ? 0 : 1;
  const bool is_centred = x.made_by(OpId::layer_norm);
  if (x.step->weights.size() != weights_before || (!scales && !is_centred) ||
      !spans(constant, x, first, x.rank())) {
    return {};
  }
  Step layer = *x.step;
  layer.attributes.erase(scales ? "elementwise_affine" : "bias");
  if (scales && is_centred) layer.attributes.set("bias", false);
  layer.weights.push_back({scales ? "weight" : "bias",
                           reshape(constant, Lengths(x.shape.begin() + first, x.shape.end()))});
  return emit(std::move(layer), x.shape);
}

/// These layers have both weights or neither, so a scale comes with a bias of zeros.
ImportedTensor with_channel_weights(const ImportedTensor& x, const ImportedTensor& constant,
                                    bool scales) {
  if (!spans(constant, x, 1, 2)) return {};
  Step layer = *x.step;
  const ImportedTensor values = reshape(constant, {x.shape[1]});
  if (scales && layer.weights.empty()) {
    layer.attributes.set("affine", true);
    layer.weights = {{"weight", values}, {"bias", everywhere(values, 0)}};
  } else if (!scales && !layer.weights.empty() && layer.weights[1].values.sources.empty() &&
             layer.weights[1].values.known->reals == std::vector<float>(values.known->size())) {
    layer.weights[1].values = values;
  } else {
    return {};
  }
  return emit(std::move(layer), x.shape);
}

ImportedTensor absorbed(const ImportedTensor& x, const ImportedTensor& constant, bool scales) {
  if (x.made_by(OpId::layer_norm) || x.made_by(OpId::rms_norm))
    return with_row_weights(x, constant, scales);
  if (x.made_by(OpId::group_norm) || x.made_by(OpId::instance_norm)) {
    return with_channel_weights(x, constant, scales);
  }
  return !scales && x.step && x.output == 0 && x.step->weights.size() == 1 ? with_bias(x, constant)
                                                                           : ImportedTensor();
}

}  // namespace

ImportedTensor as_learned_scale_or_shift(const ImportedTensor& x) {
  const bool scales = x.made_by(OpId::mul);
  if (!scales && !x.made_by(OpId::add)) return {};
  const ImportedTensors& operands = x.step->inputs;
  const size_t constant = operands[0].can_be_weight() ? 0 : 1;
  return absorbed(operands[1 - constant], operands[constant], scales);
}

}  // namespace dagweft::importer
