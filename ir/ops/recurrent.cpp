#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

// Each op runs one layer in one direction. `projected` is [batch, time, gates * hidden]: the
// input's share of every gate, biases included, which one large product computes for all times.
// `weight` is [gates * hidden, hidden], with the gates in PyTorch's order. States are [batch,
// hidden], and `output` is [batch, time, hidden] in the input's order of time whatever the
// direction. The outputs `previous` (each step's incoming state) and `trace` (its gates) are for
// the gradient rule alone, so a decomposition leaves them out.
//
// An LSTM's `projection` is [width, hidden]. Its hidden state then has that width, as have the rows
// of `weight`, and `trace` ends with what was projected.
//
// `lengths` is int32 [batch]. At times from a sample's length on, its states stay as they are, and
// `output` repeats them.

namespace dagweft {
namespace {

/// The place of `projection` among the inputs of `lstm`, and of `recurrence_backward`.
constexpr size_t projection_input = 4;
constexpr size_t backward_projection_input = 5;

bool has_floats_at(const Call& call, size_t input) {
  return call.size() > input && call.input(input).dtype == DType::float32;
}

/// Empty if the op has none.
Expr projection_among(const Exprs& inputs) {
  const bool is_there =
      inputs.size() > projection_input && inputs[projection_input].dtype() == DType::float32;
  return is_there ? inputs[projection_input] : Expr();
}

/// `output`, the last cell state if there is one, `previous` and `trace`.
Types infer_recurrence(const Call& call) {
  const Shape& gates = call.shape();
  const TensorType states{{gates[0], gates[1], call.shape(1)[1]}};
  const auto trace = [&](int64_t beyond_gates) {
    return TensorType{{gates[0], gates[1], gates[2].size + beyond_gates}};
  };
  if (call.node.is(OpId::rnn)) return {states, states, trace(0)};
  const int64_t hidden = call.shape(3).back().size;
  if (call.node.is(OpId::gru)) return {states, states, trace(hidden)};
  return {states, call.input(3), states,
          trace(has_floats_at(call, projection_input) ? 2 * hidden : hidden)};
}

/// Each weight multiplies one state of each sample at each time.
double recurrent_flops(const Call& call, size_t weight, size_t projection) {
  const int64_t elements =
      call.input(weight).elements() +
      (has_floats_at(call, projection) ? call.input(projection).elements() : 0);
  return 2 * static_cast<double>(call.shape()[0].size * call.shape()[1].size) *
         static_cast<double>(elements);
}

double forward_flops(const Call& call) { return recurrent_flops(call, 1, projection_input); }

Types infer_recurrence_backward(const Call& call) {
  const Shape& states = call.shape();
  const TensorType gates{{states[0], states[1], call.shape(2)[0]}};
  return {gates,
          has_floats_at(call, backward_projection_input) ? call.input() : gates,
          {{states[0], states[2]}},
          call.input(1)};
}

OpId activation_of(const Object& rnn) {
  return attr::Rnn(rnn).nonlinearity() == attr::Nonlinearity::relu ? OpId::relu : OpId::tanh;
}

/// Empty if the op was given none.
Expr lengths_among(const Exprs& inputs) {
  return inputs.back().dtype() == DType::int32 ? inputs.back() : Expr();
}

/// Only backpropagation through time has a kernel. The weight's gradient is then one large product.
Exprs recurrence_gradient(const Backward& b) {
  const auto upstream = [&](Expr gradient, Expr like) {
    return gradient ? gradient : full(*like.graph, like.type(), 0);
  };
  const Expr previous = b.outputs.end()[-2];
  const Expr trace = b.outputs.back();
  const Expr projection = projection_among(b.inputs);
  const Exprs back = emit_all(
      *previous.graph, OpId::recurrence_backward,
      {upstream(b.g(), b.y()),
       b.node.is(OpId::lstm) ? upstream(b.grads[1], b.inputs[3]) : upstream({}, b.inputs[2]),
       b.inputs[1], previous, trace, projection, lengths_among(b.inputs)},
      {{"cell", name_of(b.node.is(OpId::rnn) ? activation_of(b.node.attributes) : b.node.op->id)},
       {"reverse", attr::Rnn(b.node).reverse()}});
  const auto of_weight = [](Expr x, Expr gradient) {
    return permute(emit(OpId::dense_weight_grad, {x, gradient}), {1, 0});
  };
  Exprs gradients = {back[0], of_weight(previous, back[projection ? 0 : 1]), back[2], back[3]};
  if (projection) {
    const Expr shown = slice(trace, 2, trace.dim(2) - projection.dim(1), trace.dim(2));
    gradients.push_back(of_weight(shown, back[1]));
  }
  const int64_t hidden = previous.dim(2).size;
  if (b.node.is(OpId::gru)) gradients[3] = slice(sum(back[1], {0, 1}), 0, 2 * hidden, 3 * hidden);
  if (b.node.is(OpId::rnn)) gradients.pop_back();
  return gradients;
}

/// `next` for the samples that have a step at that time, and `present` for those that have ended.
Expr advanced(const Exprs& inputs, int64_t time, Expr next, Expr present) {
  const Expr lengths = lengths_among(inputs);
  if (!lengths) return next;
  return where(unsqueeze(compare(OpId::gt, lengths, static_cast<double>(time)), 1), next, present);
}

/// Every hidden state, where `step(projected, hidden, time)` makes each from the one before.
template <class Step>
Expr unroll(const Exprs& inputs, const Object& attributes, Step step) {
  const Expr projected = inputs[0];
  const int64_t times = projected.constraints().assume_size(projected.dim(1));
  Exprs states(times);
  Expr hidden = inputs[2];
  for (int64_t turn = 0; turn < times; ++turn) {
    const int64_t time = attr::Rnn(attributes).reverse() ? times - 1 - turn : turn;
    states[time] = hidden =
        advanced(inputs, time, step(select(projected, 1, time), hidden, time), hidden);
  }
  return reshape(stack(states, 1), {projected.dim(0), projected.dim(1), hidden.dim(1)});
}

Expr gate_of(Expr gates, int64_t index, Expr hidden) {
  const int64_t width = hidden.dim(1).size;
  return slice(gates, 1, index * width, (index + 1) * width);
}

Exprs decompose_rnn(const Exprs& inputs, const Object& attributes) {
  return {unroll(inputs, attributes, [&](Expr projected, Expr hidden, int64_t /*time*/) {
    return emit(activation_of(attributes), {emit(OpId::dense, {hidden, inputs[1]}) + projected});
  })};
}

Exprs decompose_gru(const Exprs& inputs, const Object& attributes) {
  return {unroll(inputs, attributes, [&](Expr projected, Expr hidden, int64_t /*time*/) {
    const Expr recurrent = emit(OpId::dense, {hidden, inputs[1]});
    const auto fed = [&](int64_t index) { return gate_of(projected, index, hidden); };
    const auto kept = [&](int64_t index) { return gate_of(recurrent, index, hidden); };
    const Expr reset = emit(OpId::sigmoid, {fed(0) + kept(0)});
    const Expr update = emit(OpId::sigmoid, {fed(1) + kept(1)});
    const Expr candidate = emit(OpId::tanh, {fed(2) + reset * (kept(2) + inputs[3])});
    return candidate + update * (hidden - candidate);
  })};
}

Exprs decompose_lstm(const Exprs& inputs, const Object& attributes) {
  Expr cell = inputs[3];
  const Expr output = unroll(inputs, attributes, [&](Expr projected, Expr hidden, int64_t time) {
    const Expr gates = emit(OpId::dense, {hidden, inputs[1]}) + projected;
    const Expr admit = emit(OpId::sigmoid, {gate_of(gates, 0, cell)});
    const Expr forget = emit(OpId::sigmoid, {gate_of(gates, 1, cell)});
    const Expr candidate = emit(OpId::tanh, {gate_of(gates, 2, cell)});
    const Expr show = emit(OpId::sigmoid, {gate_of(gates, 3, cell)});
    cell = advanced(inputs, time, forget * cell + admit * candidate, cell);
    const Expr shown = show * emit(OpId::tanh, {cell});
    const Expr projection = projection_among(inputs);
    return projection ? emit(OpId::dense, {shown, projection}) : shown;
  });
  return {output, cell};
}

}  // namespace

OpDefs recurrent_ops() {
  const Field reverse = Field::boolean("reverse", "Start from the last time.").defaults_to(false);
  return {
      {.name = "rnn",
       .doc = "An Elman network.",
       .inputs = {"projected", "weight", "hidden", "lengths?"},
       .outputs = {"output", "previous", "trace"},
       .attributes = {reverse, Field::text("nonlinearity", "").one_of({"tanh", "relu"}).required()},
       .traits = {.internal = true},
       .infer = infer_recurrence,
       .flops = forward_flops,
       .gradient = recurrence_gradient,
       .decompose = decompose_rnn},
      {.name = "gru",
       .doc = "A gated recurrent unit. `bias` [hidden] is the one that the reset gate multiplies.",
       .inputs = {"projected", "weight", "hidden", "bias", "lengths?"},
       .outputs = {"output", "previous", "trace"},
       .attributes = {reverse},
       .traits = {.internal = true},
       .infer = infer_recurrence,
       .flops = forward_flops,
       .gradient = recurrence_gradient,
       .decompose = decompose_gru},
      {.name = "lstm",
       .doc = "A long short-term memory, which also gives its last cell state.",
       .inputs = {"projected", "weight", "hidden", "cell", "projection?", "lengths?"},
       .outputs = {"output", "cell", "previous", "trace"},
       .attributes = {reverse},
       .traits = {.internal = true},
       .infer = infer_recurrence,
       .flops = forward_flops,
       .gradient = recurrence_gradient,
       .decompose = decompose_lstm},
      {.name = "recurrence_backward",
       .doc =
           "From the gradients of all hidden states and of the last cell state, those of the two "
           "shares of each gate and of the initial states. With a projection, `recurrent` is that "
           "of its result.",
       .inputs = {"gradient", "cell_gradient", "weight", "previous", "trace", "projection?",
                  "lengths?"},
       .outputs = {"projected", "recurrent", "hidden", "cell"},
       .attributes = {Field::text("cell", "").one_of({"tanh", "relu", "gru", "lstm"}).required(),
                      reverse},
       .traits = {.internal = true},
       .infer = infer_recurrence_backward,
       .flops =
           [](const Call& call) { return recurrent_flops(call, 2, backward_projection_input); }},
  };
}

}  // namespace dagweft
