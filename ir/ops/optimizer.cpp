#include <algorithm>
#include <cmath>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

// An optimizer is a compound op: its formula is its decomposition, which the backend fuses into one
// pass over the parameter. Inputs after the first four are its state, which starts as zeros.
// A schedule may add a last one, the momentum.

namespace dagweft {
namespace {

struct Operands {
  Expr parameter;
  Expr gradient;
  Expr learning_rate;
  Expr step;
};

Operands operands(const Exprs& inputs) { return {inputs[0], inputs[1], inputs[2], inputs[3]}; }

/// The momentum that follows `state_count` inputs of state; empty if the schedule gives none.
Expr scheduled_momentum(const Exprs& inputs, size_t state_count) {
  return inputs.size() > 4 + state_count ? inputs.back() : Expr();
}

/// The scheduled momentum, else the one in the settings; empty if that is 0.
Expr momentum_of(const Exprs& inputs, size_t state_count, double stated) {
  if (const Expr scheduled = scheduled_momentum(inputs, state_count)) return scheduled;
  return stated == 0 ? Expr() : scalar(*inputs[0].graph, stated);
}

Expr decayed_gradient(const Operands& in, double decay) {
  return decay == 0 ? in.gradient : in.parameter * decay + in.gradient;
}

Exprs sgd(const Exprs& inputs, const Object& attributes) {
  const attr::Sgd settings(attributes);
  const Operands in = operands(inputs);
  const Expr momentum = momentum_of(inputs, 1, settings.momentum());
  const double dampening = settings.dampening();
  const Expr gradient = decayed_gradient(in, settings.weight_decay());
  if (!momentum) return {gradient * -in.learning_rate + in.parameter, inputs[4]};

  // The first step takes the gradient whole.
  Expr damped = gradient;
  if (dampening != 0) damped = gradient * (1 - dampening * compare(OpId::gt, in.step, 1));
  const Expr velocity = inputs[4] * momentum + damped;
  const Expr direction = settings.nesterov() ? velocity * momentum + gradient : velocity;
  return {direction * -in.learning_rate + in.parameter, velocity};
}

/// `1 - beta^step`, which a plain power would get wrong in the fifth digit.
Expr bias_correction(Expr step, double beta) {
  return -emit(OpId::expm1, {step * std::max(std::log(beta), -100.0)});
}

Expr bias_correction(Expr step, Expr beta) {
  return -emit(OpId::expm1,
               {step * emit(OpId::maximum, {emit(OpId::log, {beta}), scalar(*beta.graph, -100)})});
}

/// `beta1` is a number, or an Expr where a schedule gives it.
Exprs adam_update(const Operands& in, Expr average, Expr square, auto beta1,
                  const attr::Adam& settings) {
  const double beta2 = settings.betas()[1];
  const Expr g = in.gradient;
  average = average * beta1 + g * (1 - beta1);
  square = square * beta2 + g * (1 - beta2) * g;
  // Both corrections are moved into scalars, to save a pass.
  const Expr root = emit(OpId::sqrt, {bias_correction(in.step, beta2)});
  const Expr rate = -in.learning_rate * root / bias_correction(in.step, beta1);
  const Expr ratio = average / (emit(OpId::sqrt, {square}) + root * settings.eps());
  return {ratio * rate + in.parameter, average, square};
}

Exprs adam_step(const Operands& in, const Exprs& inputs, const attr::Adam& settings) {
  const Expr scheduled = scheduled_momentum(inputs, 2);
  if (scheduled) return adam_update(in, inputs[4], inputs[5], scheduled, settings);
  return adam_update(in, inputs[4], inputs[5], settings.betas()[0], settings);
}

Exprs adam(const Exprs& inputs, const Object& attributes) {
  const attr::Adam settings(attributes);
  Operands in = operands(inputs);
  in.gradient = decayed_gradient(in, settings.weight_decay());
  return adam_step(in, inputs, settings);
}

Exprs adamw(const Exprs& inputs, const Object& attributes) {
  const attr::Adam settings(attributes);
  Operands in = operands(inputs);
  in.parameter = in.parameter * (1 - in.learning_rate * settings.weight_decay());
  return adam_step(in, inputs, settings);
}

Exprs rmsprop(const Exprs& inputs, const Object& attributes) {
  const attr::Rmsprop settings(attributes);
  const Operands in = operands(inputs);
  const double alpha = settings.alpha();
  const Expr momentum = momentum_of(inputs, 3, settings.momentum());
  const Expr g = decayed_gradient(in, settings.weight_decay());
  const Expr square = inputs[4] * alpha + g * (1 - alpha) * g;
  Expr average = inputs[6];
  Expr variance = square;
  if (settings.centered()) {
    average = average * alpha + g * (1 - alpha);
    // Rounding can take the difference below 0 when the gradient hardly changes.
    variance = emit(OpId::abs, {square - average * average});
  }
  const Expr ratio = g / (emit(OpId::sqrt, {variance}) + settings.eps());
  if (!momentum) return {ratio * -in.learning_rate + in.parameter, square, inputs[5], average};
  const Expr velocity = inputs[5] * momentum + ratio;
  return {velocity * -in.learning_rate + in.parameter, square, velocity, average};
}

Exprs adagrad(const Exprs& inputs, const Object& attributes) {
  const attr::Adagrad settings(attributes);
  const Operands in = operands(inputs);
  const Expr g = decayed_gradient(in, settings.weight_decay());
  const Expr total = g * g + inputs[4];
  const Expr root = emit(OpId::sqrt, {total + settings.initial_accumulator_value()});
  const Expr rate = -in.learning_rate / (1 + (in.step - 1) * settings.lr_decay());
  return {g / (root + settings.eps()) * rate + in.parameter, total};
}

/// The trainer's schedule turns it into the input `learning_rate`, which is what formulas read.
Field base_learning_rate(double fallback) {
  return Field::number("lr", "The learning rate.").at_least(0).defaults_to(fallback);
}

Field epsilon(double fallback) {
  return Field::number("eps", "Added to the denominator.").above(0).defaults_to(fallback);
}

Field momentum_setting() {
  return Field::number("momentum", "The share of the last update that is kept.")
      .at_least(0)
      .at_most(1)
      .defaults_to(0);
}

Field fraction(std::string_view name, std::string_view doc, double fallback) {
  return Field::number(name, doc).at_least(0).at_most(1).defaults_to(fallback);
}

Field weight_decay(double fallback) {
  return Field::number("weight_decay", "Pulls weights towards 0.")
      .at_least(0)
      .defaults_to(fallback);
}

Fields adam_settings(double decay) {
  return {base_learning_rate(0.001),
          Field::numbers("betas", "The decay of the two moving averages.")
              .at_least(0)
              .below(1)
              .defaults_to(std::vector{0.9, 0.999}),
          epsilon(1e-8), weight_decay(decay)};
}

OpDef optimizer(std::string_view name, std::string_view doc,
                const std::vector<std::string_view>& state, Fields settings,
                Exprs (*formula)(const Exprs&, const Object&)) {
  OpDef op = {
      .name = name,
      .doc = doc,
      .inputs = {"parameter", "gradient", "learning_rate", "step"},
      .outputs = {"parameter"},
      .attributes = std::move(settings),
      .traits = {.optimizer = true, .internal = true},
      .infer = [](const Call& call) { return Types(call.node.op->outputs.size(), call.input()); },
      .decompose = formula};
  op.inputs.insert(op.inputs.end(), state.begin(), state.end());
  op.inputs.emplace_back("momentum?");
  op.outputs.insert(op.outputs.end(), state.begin(), state.end());
  return op;
}

}  // namespace

OpDefs optimizer_ops() {
  return {
      optimizer("sgd", "Stochastic gradient descent.", {"momentum_buffer"},
                {base_learning_rate(0.001), momentum_setting(),
                 fraction("dampening", "The share of the gradient that momentum leaves out.", 0),
                 Field::boolean("nesterov", "Use Nesterov momentum.").defaults_to(false),
                 weight_decay(0)},
                sgd),
      optimizer("adam", "Adam, with weight decay added to the gradient.", {"exp_avg", "exp_avg_sq"},
                adam_settings(0), adam),
      optimizer("adamw", "Adam, with weight decay applied to the weights.",
                {"exp_avg", "exp_avg_sq"}, adam_settings(0.01), adamw),
      optimizer("rmsprop", "Divides the gradient by the root of its mean square.",
                {"square_avg", "momentum_buffer", "grad_avg"},
                {base_learning_rate(0.01), fraction("alpha", "The decay of the mean square.", 0.99),
                 epsilon(1e-8), weight_decay(0), momentum_setting(),
                 Field::boolean("centered", "Divide by the deviation instead.").defaults_to(false)},
                rmsprop),
      optimizer("adagrad", "Divides the gradient by the root of the sum of all its squares.",
                {"sum"},
                {base_learning_rate(0.01),
                 Field::number("lr_decay", "Divides the rate by 1 + this times the steps taken.")
                     .at_least(0)
                     .defaults_to(0),
                 weight_decay(0),
                 Field::number("initial_accumulator_value", "What the sum starts from.")
                     .at_least(0)
                     .defaults_to(0),
                 epsilon(1e-10)},
                adagrad),
  };
}

}  // namespace dagweft
