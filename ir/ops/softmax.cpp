#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Types infer_softmax(const Call& call) {
  resolve_axis(attr::Softmax(call.node).dim(), call.shape());
  return float_like_input(call);
}

/// Any shift gives the same softmax; this one keeps exp from overflowing.
Expr less_largest(Expr x, const Sizes& axis) {
  return x - emit(OpId::detach, {emit(prim::Amax{.dim = Sizes{axis}, .keepdim = true}, {x})});
}

Exprs decompose_softmax(const Exprs& inputs, const Object& attributes) {
  const Sizes axis = {attr::Softmax(attributes).dim()};
  const Expr powers = emit(OpId::exp, {less_largest(inputs[0], axis)});
  return {powers * (1 / sum(powers, axis, true))};
}

Exprs decompose_log_softmax(const Exprs& inputs, const Object& attributes) {
  const Sizes axis = {attr::Softmax(attributes).dim()};
  const Expr shifted = less_largest(inputs[0], axis);
  return {shifted - emit(OpId::log, {sum(emit(OpId::exp, {shifted}), axis, true)})};
}

Expr with_class_axis(Expr per_row) {
  Shape shape = per_row.shape();
  shape.emplace_back(1);
  return reshape(per_row, shape);
}

Types infer_cross_entropy(const Call& call) {
  require_dtype(call.input(0), DType::float32, "its logits");
  require_dtype(call.input(1), DType::int32, "its labels");
  require_rank_at_least(call.shape(), 1);
  if (!call.constraints->match(Shape(call.shape().begin(), call.shape().end() - 1),
                               call.shape(1))) {
    throw OpError("needs one label for each row of logits");
  }
  return {{call.shape(1)}, call.input()};
}

Exprs decompose_cross_entropy(const Exprs& inputs, const Object& attributes) {
  const Expr logits = inputs[0];
  const Expr labels = with_class_axis(inputs[1]);
  const Expr class_axis = positions(*logits.graph, logits.dim(-1));

  const Expr counts = compare(
      OpId::ne, labels, static_cast<double>(attr::SoftmaxCrossEntropy(attributes).ignore_index()));
  const Expr log_probability = emit(prim::LogSoftmax{.dim = -1}, {logits});
  const Expr picked = emit(prim::Gather{.dim = -1}, {log_probability, where(counts, labels, 0)});
  const Expr residual = emit(OpId::exp, {log_probability}) - emit(OpId::eq, {labels, class_axis});
  return {reshape(where(counts, -picked, 0), inputs[1].shape()), where(counts, residual, 0)};
}

}  // namespace

OpDefs softmax_ops() {
  const Field dim = Field::integer("dim", "The axis that sums to 1.").required();
  return {
      {.name = "softmax",
       .doc = "`exp(x) / sum(exp(x))` along an axis.",
       .attributes = {dim},
       .traits = {.result = Meaning::probabilities},
       .infer = infer_softmax,
       .gradient = [](const Backward& b) -> Exprs {
         return {b.y() * (b.g() - sum(b.g() * b.y(), {attr::Softmax(b.node).dim()}, true))};
       },
       .decompose = decompose_softmax},
      {.name = "log_softmax",
       .doc = "The logarithm of `softmax`, without its overflow.",
       .attributes = {dim},
       .traits = {.result = Meaning::log_probabilities},
       .infer = infer_softmax,
       .gradient = [](const Backward& b) -> Exprs {
         return {b.g() -
                 emit(OpId::exp, {b.y()}) * sum(b.g(), {attr::Softmax(b.node).dim()}, true)};
       },
       .decompose = decompose_log_softmax},
      {.name = "softmax_cross_entropy",
       .doc = "The loss of each row of logits [..., classes], and that loss's gradient.",
       .inputs = {"logits", "labels"},
       .outputs = {"loss", "residual"},
       .attributes = {Field::integer("ignore_index", "A label whose loss is 0.").defaults_to(-100)},
       .traits = {.internal = true, .any_batch_axis = true},
       .infer = infer_cross_entropy,
       .indices =
           [](const Call& call) {
             return std::optional(IndexRange{1, call.shape().back().size,
                                             attr::SoftmaxCrossEntropy(call.node).ignore_index()});
           },
       .gradient = [](const Backward& b) -> Exprs {
         return {b.outputs[1] * with_class_axis(b.g())};
       },
       .decompose = decompose_cross_entropy},
  };
}

}  // namespace dagweft
