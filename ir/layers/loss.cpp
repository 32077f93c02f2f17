#include <dagweft/ir/layers/loss.hpp>

#include <fmt/format.h>

#include <dagweft/ir/array.hpp>

namespace dagweft {

Field reduction_field() {
  return Field::text("reduction", "How the losses become one number. `none` keeps them all.")
      .one_of({"mean", "sum", "none"})
      .defaults_to("mean");
}

Expr matched(Expr x, const Shape& shape) {
  const auto without_ones = [](Shape dims) {
    std::erase(dims, Dim(1));
    return dims;
  };
  return x.constraints().match(without_ones(x.shape()), without_ones(shape)) ? reshape(x, shape)
                                                                             : Expr{};
}

Expr loss_weights(const Layer& layer, Expr losses) {
  if (!layer.input(2)) return {};
  const Expr weights = cast(layer.input(2), DType::float32);
  if (const Expr each = matched(weights, losses.shape())) return each;
  if (losses.rank() > 0 && !losses.dim(0).fixed()) {
    Shape by_sample(losses.rank());
    by_sample[0] = losses.dim(0);
    if (const Expr each = matched(weights, by_sample)) return each;
  }
  Constraints& constraints = layer.graph.constraints;
  if (constraints.match(broadcast(weights.shape(), losses.shape(), constraints), losses.shape()))
    return weights;
  throw OpError(fmt::format("cannot weigh losses {} by {}", to_string(losses.shape()),
                            to_string(weights.shape())),
                "give one weight for each loss, or one for each sample");
}

Expr class_vector(const Layer& layer, std::string_view attribute, const Dim& classes) {
  const std::vector<double> numbers = layer[attribute].numbers();
  if (classes != Dim(std::ssize(numbers))) {
    throw OpError(fmt::format("has {} numbers in `{}`, but {} classes", numbers.size(), attribute,
                              to_string(classes)),
                  "give one for each class", attribute);
  }
  return constant(layer.graph,
                  Array({classes.size}, std::vector<float>(numbers.begin(), numbers.end())));
}

Expr reduce_losses(const Layer& layer, Expr losses, Expr shares) {
  const std::string& reduction = layer["reduction"].text();
  const Sizes all = axis_range(0, losses.rank());
  if (reduction == "none") return losses;
  if (reduction == "sum") return sum(losses, all);
  if (!shares) return mean(losses, all);
  const Expr total = sum(expand(shares, losses.shape()), all);
  return sum(losses, all) / emit(OpId::maximum, {total, scalar(layer.graph, 1e-30)});
}

Expr element_target(const Layer& layer, Expr prediction) {
  require_dtype(prediction.type(), DType::float32);
  const Expr target = matched(layer.input(1), prediction.shape());
  if (target) return cast(target, DType::float32);
  throw OpError(fmt::format("cannot compare {} with {}", to_string(prediction.shape()),
                            to_string(layer.input(1).shape())),
                "a loss never broadcasts: give it one target for each element");
}

Exprs reduce_elements(const Layer& layer, Expr losses, Divisor divisor) {
  const Expr weights = loss_weights(layer, losses);
  if (!weights) return {reduce_losses(layer, losses)};
  return {reduce_losses(layer, losses * weights, divisor == Divisor::weights ? weights : Expr{})};
}

Expr guarded_log(Expr x, double at_zero) {
  const Expr nonzero = compare(OpId::ne, x, 0);
  return where(nonzero, emit(OpId::log, {where(nonzero, x, 1)}), at_zero);
}

}  // namespace dagweft
