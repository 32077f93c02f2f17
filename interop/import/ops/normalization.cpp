#include <algorithm>
#include <cmath>

#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/ir/expr.hpp>

// Most norms are made without weights, or spelt out, and then scaled and shifted. The patterns make
// one layer of that, which learns the weights if it may.

namespace dagweft::importer {
namespace {

double epsilon_of(const Use& use) { return use.number("epsilon", 1e-5); }

ImportedTensor by_channel(const Use& use, size_t index) {
  return with_trailing_axes(use.input(index), use.x().rank() - 1);
}

void set_epsilon(Step& layer, const Use& use) {
  const Json eps = written_real(epsilon_of(use));
  if (eps != Json(1e-5)) layer.attributes.set("eps", eps);
}

bool is_in_training_mode(const Use& use) {
  if (use.opset < 7) return !use.flag("is_test");
  const auto is_named = [](const std::string& output) { return !output.empty(); };
  return use.flag("training_mode") || std::ranges::count_if(use.node.outputs, is_named) > 1;
}

/// ONNX's momentum is one minus PyTorch's. Rounding to six digits removes the error of that
/// subtraction.
void set_momentum(Step& layer, const Use& use) {
  const double momentum = std::round((1 - use.number("momentum", 0.9)) * 1e6) / 1e6;
  if (momentum != 0.1 && momentum >= 0 && momentum <= 1) layer.attributes.set("momentum", momentum);
}

ImportedTensor by_given_statistics(const Use& use) {
  if (is_in_training_mode(use)) refuse("needs constant statistics in training mode");
  const ImportedTensor deviation = elementwise(OpId::sqrt, {by_channel(use, 4) + epsilon_of(use)});
  return scaled_and_shifted((use.x() - by_channel(use, 3)) / deviation, by_channel(use, 1),
                            by_channel(use, 2));
}

/// Our layer takes the batch's statistics in training and the stored ones in inference, whichever
/// mode the file was written in.
ImportedTensor translate_batch_norm(const Use& use) {
  const ImportedTensor& x = use.x();
  if (x.rank() < 2 || !use.input(3).is_constant() || !use.input(4).is_constant()) {
    return by_given_statistics(use);
  }
  use.builder.common(x.dim(1), use.input(3).dim(0));
  Step layer{OpId::batch_norm, {x}};
  set_epsilon(layer, use);
  set_momentum(layer, use);
  layer.weights = {{"running_mean", use.input(3)},
                   {"running_var", use.input(4)},
                   {"num_batches_tracked", use.builder.whole(0)}};
  if (use.input(1).can_be_weight() && use.input(2).can_be_weight()) {
    layer.weights.insert(layer.weights.begin(), {{"weight", use.input(1)}, {"bias", use.input(2)}});
    return emit(std::move(layer), x.shape);
  }
  layer.attributes.set("affine", false);
  return scaled_and_shifted(emit(std::move(layer), x.shape), by_channel(use, 1),
                            by_channel(use, 2));
}

ImportedTensor translate_instance_norm(const Use& use) {
  Step layer{OpId::instance_norm, {use.x()}};
  set_epsilon(layer, use);
  const ImportedTensor normalized = emit(std::move(layer), use.x().shape);
  return scaled_and_shifted(normalized, by_channel(use, 1), by_channel(use, 2));
}

ImportedTensor translate_group_norm(const Use& use) {
  const ImportedTensor& x = use.x();
  const int64_t groups = use.integer("num_groups");
  Step layer{OpId::group_norm, {x}, {{"num_groups", groups}, {"affine", false}}};
  set_epsilon(layer, use);
  // Before opset 21, there is a weight for each group.
  const auto weights = [&](size_t index) {
    if (use.opset >= 21) return by_channel(use, index);
    const ImportedTensor each =
        expand(reshape(use.input(index), {groups, 1}), {groups, x.dim(1) / groups});
    return with_trailing_axes(reshape(each, {x.dim(1)}), x.rank() - 1);
  };
  return scaled_and_shifted(emit(std::move(layer), x.shape), weights(1), weights(2));
}

Results translate_row_norm(const Use& use) {
  const ImportedTensor& x = use.x();
  const bool is_centred = use.node.op == "LayerNormalization";
  const Sizes axes = axis_range(x.axis(use.integer("axis", -1)), x.rank());
  const ImportedTensor centre = reduce(OpId::mean, x, axes, true);
  const ImportedTensor deviation = is_centred ? x - centre : x;
  const ImportedTensor spread = elementwise(
      OpId::sqrt,
      {reduce(OpId::mean, deviation * deviation, axes, true) + like(x, epsilon_of(use))});
  const ImportedTensor y = scaled_and_shifted(
      deviation / spread, use.input(1), is_centred ? use.optional_input(2) : ImportedTensor());
  if (!is_centred) return y;
  return ImportedTensors{y, centre, like(x, 1) / spread};
}

ImportedTensor translate_lrn(const Use& use) {
  const int64_t size = use.integer("size");
  if (size % 2 == 0) refuse("is not supported with an even `size`");
  return emit({OpId::local_response_norm,
               {use.x()},
               {{"size", size},
                {"alpha", written_real(use.number("alpha", 1e-4))},
                {"beta", written_real(use.number("beta", 0.75))},
                {"k", written_real(use.number("bias", 1))}}},
              use.x().shape);
}

ImportedTensor translate_lp_norm(const Use& use) {
  const ImportedTensor& x = use.x();
  const Sizes axis = {x.axis(use.integer("axis", -1))};
  const ImportedTensor norm = use.integer("p", 2) == 1
                                  ? reduce(OpId::sum, elementwise(OpId::abs, {x}), axis, true)
                                  : elementwise(OpId::sqrt, {reduce(OpId::sum, x * x, axis, true)});
  return x / where(compare(OpId::eq, norm, 0), like(x, 1), norm);
}

ImportedTensor translate_mean_variance_norm(const Use& use) {
  const ImportedTensor& x = use.x();
  const Sizes axes = sorted_axes(x, use.integers("axes", {0, 2, 3}));
  const ImportedTensor deviation = x - reduce(OpId::mean, x, axes, true);
  return deviation /
         (elementwise(OpId::sqrt, {reduce(OpId::mean, deviation * deviation, axes, true)}) + 1e-9);
}

}  // namespace

Rules normalization_rules() {
  using enum Takes;
  return {
      {"BatchNormalization", floats, "epsilon momentum is_test spatial=1 training_mode",
       translate_batch_norm},
      {"InstanceNormalization", floats, "epsilon", translate_instance_norm},
      {"GroupNormalization", floats, "epsilon num_groups stash_type=1", translate_group_norm},
      {"LayerNormalization", floats, "axis epsilon stash_type=1", translate_row_norm},
      {"RMSNormalization", floats, "axis epsilon stash_type=1", translate_row_norm},
      {"LRN", floats, "alpha beta bias size", translate_lrn},
      {"LpNormalization", floats, "axis p=1|2", translate_lp_norm},
      {"MeanVarianceNormalization", floats, "axes", translate_mean_variance_norm},
  };
}

}  // namespace dagweft::importer
