#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/layers/loss.hpp>

// Losses that compare each element of the input with one of the target.

namespace dagweft {
namespace {

Expr element_error(const Layer& layer) { return layer.x() - element_target(layer, layer.x()); }

Expr huber(Expr error, double delta) {
  const Expr size = emit(OpId::abs, {error});
  return where(compare(OpId::lt, size, delta), error * error * 0.5, (size - delta / 2) * delta);
}

Exprs expand_smooth_l1(Layer& layer) {
  const double beta = layer["beta"].number();
  const Expr error = element_error(layer);
  return {
      reduce_losses(layer, beta == 0 ? emit(OpId::abs, {error}) : huber(error, beta) * (1 / beta))};
}

Exprs expand_binary_cross_entropy(Layer& layer) {
  const Expr target = element_target(layer, layer.x());
  const Expr p = layer.x();
  const Expr losses = (target - 1) * guarded_log(1 - p, -100) - target * guarded_log(p, -100);
  return reduce_elements(layer, losses, Divisor::count);
}

Exprs expand_binary_with_logits(Layer& layer) {
  const Expr target = element_target(layer, layer.x());
  const Expr x = layer.x();
  // -log(sigmoid(x)), in a form that cannot overflow.
  Expr surprise = emit(OpId::log1p, {emit(OpId::exp, {-emit(OpId::abs, {x})})}) -
                  emit(OpId::minimum, {x, scalar(layer.graph, 0)});
  if (const Json& stated = layer["pos_weight"]; !stated.is_null()) {
    const Expr weight = stated.list().size() == 1 || x.rank() == 0
                            ? reshape(class_vector(layer, "pos_weight", 1), {})
                            : class_vector(layer, "pos_weight", x.dim(-1));
    surprise = surprise * ((weight - 1) * target + 1);
  }
  return reduce_elements(layer, (1 - target) * x + surprise, Divisor::count);
}

Exprs expand_kl_div(Layer& layer) {
  const Expr target = element_target(layer, layer.x());
  const Expr x = layer.x();
  const Expr losses = layer["log_target"].boolean() ? emit(OpId::exp, {target}) * (target - x)
                                                    : target * (guarded_log(target, 0) - x);
  if (layer["reduction"].text() != "batchmean") return {reduce_losses(layer, losses)};
  require_rank_at_least(x.shape(), 1);
  return {sum(losses, axis_range(0, x.rank())) * ratio(layer.graph, 1, x.dim(0))};
}

}  // namespace

OpDefs element_loss_layers() {
  const std::vector<std::string_view> plain = {"input", "target"};
  const std::vector<std::string_view> weighable = {"input", "target", "weight?"};
  return {
      {.name = "mse_loss",
       .doc = "The squared error.",
       .inputs = weighable,
       .attributes = {reduction_field()},
       .traits = {.loss = LossKind::regression},
       .expand =
           [](Layer& layer) {
             const Expr error = element_error(layer);
             return reduce_elements(layer, error * error, Divisor::weights);
           }},
      {.name = "l1_loss",
       .doc = "The absolute error.",
       .inputs = weighable,
       .attributes = {reduction_field()},
       .traits = {.loss = LossKind::regression},
       .expand =
           [](Layer& layer) {
             return reduce_elements(layer, emit(OpId::abs, {element_error(layer)}),
                                    Divisor::weights);
           }},
      {.name = "huber_loss",
       .doc = "Half the squared error up to `delta`, and linear beyond it.",
       .inputs = weighable,
       .attributes = {Field::number("delta", "Where it turns linear.").above(0).defaults_to(1.0),
                      reduction_field()},
       .traits = {.loss = LossKind::regression},
       .expand =
           [](Layer& layer) {
             return reduce_elements(layer, huber(element_error(layer), layer["delta"].number()),
                                    Divisor::count);
           }},
      {.name = "smooth_l1_loss",
       .doc = "`huber_loss` divided by its threshold, so that its slope ends at 1.",
       .inputs = plain,
       .attributes = {Field::number("beta", "Where it turns linear.").at_least(0).defaults_to(1.0),
                      reduction_field()},
       .traits = {.loss = LossKind::regression},
       .expand = expand_smooth_l1},
      {.name = "binary_cross_entropy",
       .doc = "The loss of yes-or-no questions, from probabilities.",
       .inputs = weighable,
       .attributes = {reduction_field()},
       .traits = {.loss = LossKind::binary},
       .expand = expand_binary_cross_entropy},
      {.name = "binary_cross_entropy_with_logits",
       .doc =
           "The loss of yes-or-no questions, from logits. It is exact where a sigmoid saturates.",
       .inputs = weighable,
       .attributes = {Field::numbers("pos_weight",
                                     "How much a yes counts: one number, or one for "
                                     "each index of the last axis.")
                          .at_least(0),
                      reduction_field()},
       .traits = {.loss = LossKind::binary},
       .expand = expand_binary_with_logits},
      {.name = "kl_div",
       .doc = "The Kullback-Leibler divergence of the target from the input's log-probabilities.",
       .inputs = plain,
       .attributes =
           {Field::boolean("log_target", "The target holds logarithms too.").defaults_to(false),
            Field::text("reduction",
                        "`batchmean`, the sum over the number of samples, is "
                        "the true divergence.")
                .one_of({"mean", "batchmean", "sum", "none"})
                .defaults_to("mean")},
       .traits = {.loss = LossKind::divergence},
       .expand = expand_kl_div},
  };
}

}  // namespace dagweft
