// Layers that change nothing in inference. They stay in the file, so that an import trains with
// them.

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::interop::exporter {
namespace {

OnnxValues export_as_identity(const Use& use) {
  if (use.inputs.size() != 1 || use.type().dtype != DType::float32) return {use.x()};
  Object settings = use.attributes;
  settings.set("op", name_of(use.op));
  call("Identity", {use.x()});
  return {use.builder().with_training(std::move(settings))};
}

}  // namespace

OnnxValue dropout(const OnnxValue& x, double p) {
  // ONNX's ratio must be below 1.
  return p > 0 && p < 1 ? call("Dropout", {x, x.builder->scalar(p)}) : x;
}

void add_training_rules(Rules& rules) {
  rules.ops[OpId::detach] = export_as_identity;
  rules.layers[OpId::dropout] = [](const Use& use) -> OnnxValues {
    return {dropout(use.input_as(0, DType::float32), use["p"].number())};
  };
  for (const OpId layer :
       {OpId::dropout1d, OpId::dropout2d, OpId::dropout3d, OpId::drop_path, OpId::gaussian_noise})
    rules.layers[layer] = export_as_identity;
}

}  // namespace dagweft::interop::exporter
