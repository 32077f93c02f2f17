#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/layers/loss.hpp>

// Losses of a model that predicts how its target is distributed: a rate, a spread or quantiles.

namespace dagweft {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

Exprs expand_poisson_deviance(Layer& layer) {
  const Expr target = element_target(layer, layer.x());
  const Expr rate = layer.x();
  const Expr surprise = target * (guarded_log(target, 0) - guarded_log(rate, -100));
  return reduce_elements(layer, 2 * (surprise - target + rate), Divisor::weights);
}

/// Stirling's approximation of `log(count!)`, which is 0 up to 1.
Expr log_factorial(Expr count) {
  const Expr is_large = compare(OpId::gt, count, 1);
  const Expr n = where(is_large, count, 1);
  return where(is_large, (n + 0.5) * emit(OpId::log, {n}) - n + 0.5 * std::log(full_turn), 0);
}

Exprs expand_poisson_nll_loss(Layer& layer) {
  const Expr x = layer.x();
  const Expr target = element_target(layer, x);
  const Expr losses = layer["log_input"].boolean()
                          ? emit(OpId::exp, {x}) - target * x
                          : x - target * emit(OpId::log, {x + layer["eps"].number()});
  return {reduce_losses(layer, layer["full"].boolean() ? losses + log_factorial(target) : losses)};
}

/// The variances, shaped to broadcast to the means.
Expr gaussian_variance(const Layer& layer) {
  const Shape& means = layer.x().shape();
  Expr variance = cast(layer.input(2), DType::float32);
  if (const Expr each = matched(variance, means)) return each;
  if (variance.rank() + 1 == std::ssize(means)) variance = unsqueeze(variance, variance.rank());
  Constraints& constraints = layer.graph.constraints;
  const auto fits = [&](const Dim& own, const Dim& of_means) {
    return own.is_one() || constraints.match(own, of_means);
  };
  if (product(variance.shape()).is_one()) return reshape(variance, {});
  if (std::ranges::equal(variance.shape(), means, fits)) return variance;
  throw OpError(fmt::format("cannot use the variances {} for the means {}",
                            to_string(layer.input(2).shape()), to_string(means)),
                "give one for each element, or one for each sample");
}

/// As in PyTorch, a variance under `eps` is raised to it and keeps its gradient. A negative one
/// gives NaN, so that it cannot pass for a small one.
Exprs expand_gaussian_nll_loss(Layer& layer) {
  const Expr error = layer.x() - element_target(layer, layer.x());
  const Expr given = gaussian_variance(layer);
  const double eps = layer["eps"].number();
  const Expr floor =
      where(compare(OpId::ge, given, 0), scalar(layer.graph, eps), scalar(layer.graph, 0) / 0.0);
  const Expr variance =
      where(compare(OpId::lt, given, eps), given - emit(OpId::detach, {given}) + floor, given);
  const Expr losses = 0.5 * (emit(OpId::log, {variance}) + error * error / variance);
  return {
      reduce_losses(layer, layer["full"].boolean() ? losses + 0.5 * std::log(full_turn) : losses)};
}

Expr pinball(Expr error, Expr quantile) {
  return error * where(compare(OpId::gt, error, 0), quantile, quantile - 1);
}

Exprs expand_quantile_loss(Layer& layer) {
  const Expr x = float_input(layer);
  const std::vector<double> quantiles = layer["quantiles"].numbers();
  const int64_t count = std::ssize(quantiles);
  if (count == 1) {
    const Expr losses = pinball(element_target(layer, x) - x, scalar(layer.graph, quantiles[0]));
    return reduce_elements(layer, losses, Divisor::weights);
  }
  if (x.rank() == 0 || x.dim(-1) != Dim(count)) {
    throw OpError(fmt::format("has {} quantiles, but gets {}", count, to_string(x.shape())),
                  "the last axis needs one prediction for each quantile", "quantiles");
  }
  const int64_t last = x.rank() - 1;
  const Expr target = unsqueeze(element_target(layer, select(x, last, 0)), last);
  const Expr losses = pinball(target - x, class_vector(layer, "quantiles", count));
  return reduce_elements(layer, mean(losses, {last}), Divisor::weights);
}

}  // namespace

OpDefs distribution_loss_layers() {
  return {
      {.name = "poisson_deviance",
       .doc =
           "The loss of counts and of skewed amounts, as scikit-learn's `mean_poisson_deviance`. "
           "The input is the expected value, which must be positive, and no target may be "
           "negative.",
       .inputs = {"input", "target", "weight?"},
       .attributes = {reduction_field()},
       .traits = {.loss = LossKind::regression},
       .expand = expand_poisson_deviance},
      {.name = "poisson_nll_loss",
       .doc = "The loss of counts, `exp(input) - target * input`, where the input is the logarithm "
              "of the expected count. No target may be negative.",
       .inputs = {"input", "target"},
       .attributes = {Field::boolean("log_input",
                                     "If false, the input is the expected count itself.")
                          .defaults_to(true),
                      Field::boolean("full", "Add Stirling's approximation of `log(target!)`.")
                          .defaults_to(false),
                      Field::number("eps", "Is added to an expected count before its logarithm.")
                          .at_least(0)
                          .defaults_to(1e-8),
                      reduction_field()},
       .traits = {.loss = LossKind::regression},
       .expand = expand_poisson_nll_loss},
      {.name = "gaussian_nll_loss",
       .doc = "The loss of a predicted mean and variance, `(log(var) + (input - target)^2 / var) / "
              "2`. `var` has the input's shape, or one number for each sample or for all. It must "
              "not be negative, so end it with `softplus` or `exp`.",
       .inputs = {"input", "target", "var"},
       .attributes =
           {Field::boolean("full", "Add the constant `log(2 * pi) / 2`.").defaults_to(false),
            Field::number("eps", "The least variance.").at_least(0).defaults_to(1e-6),
            reduction_field()},
       .traits = {.loss = LossKind::regression},
       .expand = expand_gaussian_nll_loss},
      {.name = "quantile_loss",
       .doc =
           "The pinball loss, as scikit-learn's `mean_pinball_loss`. With several quantiles, the "
           "input's last axis has a prediction for each, the target lacks that axis, and an "
           "element's loss is the mean of theirs.",
       .inputs = {"input", "target", "weight?"},
       .attributes = {Field::numbers("quantiles",
                                     "The share of the targets that should lie below each "
                                     "prediction.")
                          .at_least(0)
                          .at_most(1)
                          .required(),
                      reduction_field()},
       .traits = {.loss = LossKind::regression},
       .expand = expand_quantile_loss},
  };
}

}  // namespace dagweft
