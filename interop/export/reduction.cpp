#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

Rule reduction_by(const char* op) {
  return [op](const Use& use) -> OnnxValues {
    Sizes axes = resolve_axes(use["dim"], use.shape());
    if (axes.empty()) axes = axis_range(0, use.type().rank());
    return {reduce(op, use.input_as(0, DType::float32), axes, use["keepdim"].boolean())};
  };
}

Rule search_by(const char* op) {
  return [op](const Use& use) -> OnnxValues {
    if (use["dim"].is_null() || use.type().dtype == DType::int32) return {};
    const Object settings = {{"axis", use["dim"]}, {"keepdims", int{use["keepdim"].boolean()}}};
    return {cast(call(op, {use.input_as(0, DType::float32)}, settings), DType::int32)};
  };
}

Rule softmax_by(const char* op) {
  return
      [op](const Use& use) -> OnnxValues { return {call(op, {use.x()}, {{"axis", use["dim"]}})}; };
}

OnnxValues export_cumsum(const Use& use) {
  const OnnxValue axis = use.builder().integer(use["dim"].integer());
  const int64_t reverse = use["reverse"] == Json(true) ? 1 : 0;
  return {call("CumSum", {use.input_as(0, use.result().dtype), axis}, {{"reverse", reverse}})};
}

}  // namespace

OnnxValue as_mean(const Use& mul) {
  const Graph& graph = mul.graph();
  const Node& total = graph.producer(mul.inputs[0]);
  const Node& factor = graph.producer(mul.inputs[1]);
  if (!total.is(OpId::sum) || !factor.is(OpId::full) || mul.type(1).rank() > 0 ||
      total.provenance.origin != factor.provenance.origin) {
    return {};
  }
  const TensorType& terms = graph.type(total.inputs[0]);
  const Sizes axes = reduced_axes(total, terms.shape);
  const bool keepdim = attr::Sum(total).keepdim();
  const auto is_ratio = [&](int64_t kept, int64_t all) {
    return attr::Full(factor).value() == static_cast<double>(kept) / static_cast<double>(all);
  };
  const OnnxValue x = mul.translation.translated(total.inputs[0]);
  if (is_ratio(mul.type(0).elements(), terms.elements())) {
    return reduce("ReduceMean", x, axes, keepdim);
  }
  // The mean over samples of each one's sum.
  if (axes[0] != 0 || !is_ratio(1, terms.shape[0].size)) return {};
  return reduce("ReduceSum", reduce("ReduceMean", x, {0}, true), axes, keepdim);
}

void add_reduction_rules(Rules& rules) {
  rules.ops.insert({{OpId::sum, reduction_by("ReduceSum")},
                    {OpId::amax, reduction_by("ReduceMax")},
                    {OpId::argmax, search_by("ArgMax")},
                    {OpId::softmax, softmax_by("Softmax")},
                    {OpId::log_softmax, softmax_by("LogSoftmax")}});
  rules.layers[OpId::cumsum] = rules.ops[OpId::cumsum] = export_cumsum;
  rules.layers.insert(
      {{OpId::amin, reduction_by("ReduceMin")}, {OpId::argmin, search_by("ArgMin")}});
}

}  // namespace dagweft::interop::exporter
