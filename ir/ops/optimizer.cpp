#include <dagweft/ir/ops/optimizer.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

// An optimizer is a compound op: its formula is its decomposition, which the backend fuses into one
// pass over the parameter. Inputs after the first four are its state, which starts as zeros.
// A schedule may add a last one, the momentum.

namespace dagweft {
namespace {

/// The setting that `optimize_rows` adds.
constexpr std::string_view sparse_key = "sparse";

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
                  const Object& attributes) {
  const attr::Adam settings(attributes);
  const double beta2 = settings.betas()[1];
  const Expr g = in.gradient;
  average = average * beta1 + g * (1 - beta1);
  square = square * beta2 + g * (1 - beta2) * g;
  // Both corrections are moved into scalars, to save a pass.
  const Expr root = emit(OpId::sqrt, {bias_correction(in.step, beta2)});
  const Expr rate = -in.learning_rate * root / bias_correction(in.step, beta1);
  // `SparseAdam` adds `eps` before it corrects the square, and `Adam` after.
  const Expr eps =
      attributes.find(sparse_key) ? scalar(*g.graph, settings.eps()) : root * settings.eps();
  const Expr ratio = average / (emit(OpId::sqrt, {square}) + eps);
  return {ratio * rate + in.parameter, average, square};
}

Exprs adam_step(const Operands& in, const Exprs& inputs, const Object& attributes) {
  const Expr scheduled = scheduled_momentum(inputs, 2);
  if (scheduled) return adam_update(in, inputs[4], inputs[5], scheduled, attributes);
  return adam_update(in, inputs[4], inputs[5], attr::Adam(attributes).betas()[0], attributes);
}

Exprs adam(const Exprs& inputs, const Object& attributes) {
  const attr::Adam settings(attributes);
  Operands in = operands(inputs);
  in.gradient = decayed_gradient(in, settings.weight_decay());
  return adam_step(in, inputs, attributes);
}

Exprs adamw(const Exprs& inputs, const Object& attributes) {
  const attr::Adam settings(attributes);
  Operands in = operands(inputs);
  in.parameter = in.parameter * (1 - in.learning_rate * settings.weight_decay());
  return adam_step(in, inputs, attributes);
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

/// Moves all singular values of a matrix [rows, columns] near 1, by the Newton-Schulz iteration.
/// It is quickest if there are no more columns than rows.
Expr orthogonalized(Expr x, const attr::Muon& settings) {
  const auto times = [](Expr a, Expr b) { return emit(prim::Dense{.transposed = false}, {a, b}); };
  const std::vector<double> polynomial = settings.ns_coefficients();
  const Expr norm = emit(OpId::sqrt, {sum(x * x, {0, 1})});
  x = x * (1 / emit(OpId::maximum, {norm, scalar(*x.graph, settings.eps())}));
  const Expr index = positions(*x.graph, x.dim(1));
  const Expr diagonal = emit(OpId::eq, {unsqueeze(index, 1), index});
  for (int64_t step = 0; step < settings.ns_steps(); ++step) {
    const Expr gram = emit(OpId::dense_weight_grad, {x, x});
    const Expr factor = times(gram, gram) * polynomial[2] + gram * polynomial[1];
    x = times(x, where(diagonal, factor + polynomial[0], factor));
  }
  return x;
}

double muon_rate_factor(attr::AdjustLrFn rule, double rows, double columns) {
  if (rule == attr::AdjustLrFn::match_rms_adamw) return 0.2 * std::sqrt(std::max(rows, columns));
  return std::sqrt(rule == attr::AdjustLrFn::original ? std::max(1.0, rows / columns)
                                                      : rows / columns);
}

/// A parameter of more than two axes counts as a matrix with its first axis for rows.
Exprs muon(const Exprs& inputs, const Object& attributes) {
  const attr::Muon settings(attributes);
  const Operands in = operands(inputs);
  Expr momentum = scheduled_momentum(inputs, 1);
  if (!momentum) momentum = scalar(*in.step.graph, settings.momentum());
  const Expr fresh = in.gradient * (1 - momentum);
  const Expr average = inputs[4] * momentum + fresh;

  const int64_t rows = in.parameter.dim(0).size;
  const int64_t columns = in.parameter.type().elements() / rows;
  const Sizes tall = rows > columns ? Sizes{0, 1} : Sizes{1, 0};
  const Expr matrix =
      reshape(settings.nesterov() ? average * momentum + fresh : average, {rows, columns});
  const Expr direction = permute(orthogonalized(permute(matrix, tall), settings), tall);
  const Expr rate =
      in.learning_rate * -muon_rate_factor(settings.adjust_lr_fn(), static_cast<double>(rows),
                                           static_cast<double>(columns));
  const Expr decayed = in.parameter * (1 - in.learning_rate * settings.weight_decay());
  return {reshape(direction, in.parameter.shape()) * rate + decayed, average};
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

Fields muon_settings() {
  return {base_learning_rate(0.001),
          weight_decay(0.1),
          momentum_setting().defaults_to(0.95),
          Field::boolean("nesterov", "Use Nesterov momentum.").defaults_to(true),
          Field::numbers("ns_coefficients", "The three of the Newton-Schulz polynomial.")
              .defaults_to(std::vector{3.4445, -4.775, 2.0315}),
          epsilon(1e-7),
          Field::integer("ns_steps", "Newton-Schulz iterations.")
              .at_least(0)
              .at_most(99)
              .defaults_to(5),
          Field::text("adjust_lr_fn", "How a matrix's shape scales its rate.")
              .one_of({"original", "match_rms_adamw", "spectral_unclamped"})
              .defaults_to("original"),
          Field::number("adamw_lr",
                        "The rate of the weights that AdamW takes. By default it is `lr`, but at "
                        "most 0.001 unless `adjust_lr_fn` is `match_rms_adamw`.")
              .at_least(0)};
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

Exprs optimize_rows(const OpDef& optimizer, const Exprs& inputs, Object settings) {
  settings.set(sparse_key, true);
  return optimizer.decompose(inputs, settings);
}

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
      optimizer("muon",
                "Orthogonalizes the momentum of each hidden layer's matrix. AdamW takes the other "
                "weights.",
                {"momentum_buffer"}, muon_settings(), muon),
  };
}

}  // namespace dagweft
