#include <algorithm>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

OnnxValue filled_vector(const Use& use, int64_t length, float value) {
  return use.builder().constant(Array({length}, std::vector<float>(length, value)));
}

/// The layer's weight of that name, or `value` for each channel if it learns none.
OnnxValue channel_weight(const Use& use, std::string_view name, float value) {
  const OnnxValue learned = use.weight(name);
  return learned ? learned : filled_vector(use, use.shape()[1].size, value);
}

Object epsilon_of(const Use& use) { return {{"epsilon", use["eps"].number()}}; }

OnnxValues export_batch_norm(const Use& use) {
  if (!use["track_running_stats"].boolean()) return {};
  Object settings = epsilon_of(use);
  settings.set("momentum", 1 - use["momentum"].number());
  return {call("BatchNormalization",
               {use.x(), channel_weight(use, "weight", 1), channel_weight(use, "bias", 0),
                use.weight("running_mean"), use.weight("running_var")},
               settings)};
}

OnnxValues export_instance_norm(const Use& use) {
  return {call("InstanceNormalization",
               {use.x(), channel_weight(use, "weight", 1), channel_weight(use, "bias", 0)},
               epsilon_of(use))};
}

/// With each group as one channel. ONNX changed what its own op means after this opset.
OnnxValues export_group_norm(const Use& use) {
  const int64_t groups = use["num_groups"].integer();
  const OnnxValue normalized = call("InstanceNormalization",
                                    {reshape(use.x(), {0, groups, -1}),
                                     filled_vector(use, groups, 1), filled_vector(use, groups, 0)},
                                    epsilon_of(use));
  const OnnxValue y = call("Reshape", {normalized, call("Shape", {use.x()})});
  if (!use["affine"].boolean()) return {y};
  Sizes by_channel(use.type().rank() - 1, 1);
  by_channel[0] = use.shape()[1].size;
  return {call("Add", {call("Mul", {y, reshape_fixed(use.weight("weight"), by_channel)}),
                       reshape_fixed(use.weight("bias"), by_channel)})};
}

/// ONNX centres a neighbourhood of even size otherwise, and ONNX Runtime takes only images.
OnnxValues export_local_response_norm(const Use& use) {
  const double alpha = use["alpha"].number();
  const double beta = use["beta"].number();
  if (use["size"].integer() % 2 == 0 || use.type().rank() != 4 || alpha <= 0 || beta <= 0)
    return {};
  return {
      call("LRN", {use.x()},
           {{"size", use["size"]}, {"alpha", alpha}, {"beta", beta}, {"bias", use["k"].number()}})};
}

/// `LpNormalization` has no `eps`.
OnnxValues export_normalize(const Use& use) {
  const Sizes axes = resolve_axes(use["dim"], use.shape());
  if (use["p"].is_text() || use["p"].number() != 2 || axes.empty()) return {};
  const OnnxValue norm = reduce("ReduceL2", use.x(), axes, true);
  return {call("Div", {use.x(), call("Clip", {norm, use.number(use["eps"].number())})})};
}

OnnxValues export_row_norm(const Use& use) {
  if (!attr::RowNorm(use.attributes).centred()) return {};
  return {call("LayerNormalization", {use.x(), use.input(1), use.input(2)}, epsilon_of(use))};
}

}  // namespace

void add_normalization_rules(Rules& rules) {
  rules.ops[OpId::row_norm] = export_row_norm;
  rules.layers.insert({{OpId::batch_norm, export_batch_norm},
                       {OpId::instance_norm, export_instance_norm},
                       {OpId::local_response_norm, export_local_response_norm},
                       {OpId::normalize, export_normalize},
                       {OpId::group_norm, export_group_norm}});
}

}  // namespace dagweft::interop::exporter
