#include <fmt/format.h>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/pad_and_flip.hpp>

namespace dagweft {
namespace {

struct CellKind {
  OpId op;
  int64_t gates;
  size_t states;
};

constexpr CellKind rnn_cell = {OpId::rnn, 1, 1};
constexpr CellKind gru_cell = {OpId::gru, 3, 1};
constexpr CellKind lstm_cell = {OpId::lstm, 4, 2};

/// A stack of recurrent layers. A sweep is one layer in one direction; states number them in order.
class RecurrentStack {
 public:
  RecurrentStack(Layer& layer, const CellKind& kind)
      : layer_(layer),
        kind_(kind),
        hidden_(layer["hidden_size"].integer()),
        projection_(layer["proj_size"].is_null() ? 0 : layer["proj_size"].integer()),
        depth_(layer["num_layers"].integer()),
        directions_(layer["bidirectional"].boolean() ? 2 : 1),
        last_states_(kind.states),
        initial_states_(layer.inputs.begin() + 1, layer.inputs.end()) {
    if (projection_ >= hidden_) {
      throw OpError(fmt::format("cannot project {} hidden units to {}", hidden_, projection_),
                    "`proj_size` must be less than `hidden_size`", "proj_size");
    }
    take_lengths();
  }

  Exprs expand() {
    Expr x = sequence_input(layer_);
    for (int64_t level = 0; level < depth_; ++level) {
      if (level > 0) x = dropout(layer_, x, layer_["dropout"].number(), x.shape(), level);
      Exprs sweeps = {sweep(x, level, false)};
      if (directions_ == 2) sweeps.push_back(sweep(x, level, true));
      x = concat(sweeps, 2);
    }
    if (lengths_) {
      const Expr is_real =
          emit(OpId::lt, {positions(layer_.graph, x.dim(1)), unsqueeze(lengths_, 1)});
      x = where(unsqueeze(is_real, 2), x, 0);
    }
    Exprs outputs = {x};
    for (const Exprs& states : last_states_)
      outputs.push_back(permute(stack(states, 1), {1, 0, 2}));
    return outputs;
  }

 private:
  /// They are the last input, whatever states come before them.
  void take_lengths() {
    if (initial_states_.empty()) return;
    const Expr last = initial_states_.back();
    if (last.dtype() != DType::int32 && initial_states_.size() <= kind_.states) return;
    require_dtype(last.type(), DType::int32, "its lengths");
    const Shape wanted = {sequence_input(layer_).dim(0)};
    if (!last.constraints().match(last.shape(), wanted)) {
      throw OpError(fmt::format("needs its `lengths` to be {}, but they are {}", to_string(wanted),
                                to_string(last.shape())));
    }
    lengths_ = last;
    initial_states_.pop_back();
  }

  Expr sweep(Expr x, int64_t level, bool reverse) {
    const int64_t rows = kind_.gates * hidden_;
    const auto learned = [&](std::string_view name, const Shape& shape) {
      return layer_.parameter(fmt::format("{}_l{}{}", name, level, reverse ? "_reverse" : ""),
                              shape, fan_in_init(hidden_));
    };
    const Expr input_weight = learned("weight_ih", {rows, fixed_length(x, -1)});
    const Expr hidden_weight = learned("weight_hh", {rows, state_width(0)});
    const bool biased = layer_["bias"].boolean();
    const Expr input_bias = biased ? learned("bias_ih", {rows}) : Expr{};
    const Expr hidden_bias = biased ? learned("bias_hh", {rows}) : Expr{};

    Exprs operands = {
        emit(OpId::dense, {x, input_weight, biased ? input_bias + addable(hidden_bias) : Expr{}}),
        hidden_weight};
    for (size_t state = 0; state < kind_.states; ++state) {
      operands.push_back(initial_state(state, level * directions_ + int64_t{reverse}));
    }
    if (kind_.op == OpId::gru) {
      operands.push_back(biased ? slice(hidden_bias, 0, 2 * hidden_, rows)
                                : full(layer_.graph, {{hidden_}}, 0));
    }
    if (projection_ > 0) operands.push_back(learned("weight_hr", {projection_, hidden_}));
    operands.push_back(lengths_);
    Object settings = {{"reverse", reverse}};
    if (kind_.op == OpId::rnn) settings.set("nonlinearity", layer_["nonlinearity"]);
    const Exprs results = emit_all(layer_.graph, kind_.op, operands, settings);

    last_states_[0].push_back(select(results[0], 1, reverse ? Dim(0) : x.dim(1) - 1));
    if (kind_.states == 2) last_states_[1].push_back(results[1]);
    return results[0];
  }

  /// The part of the hidden bias that can be added to the input bias: all of it, except for the
  /// third that a GRU's reset gate multiplies.
  Expr addable(Expr hidden_bias) const {
    if (kind_.op != OpId::gru) return hidden_bias;
    return pad(slice(hidden_bias, 0, 0, 2 * hidden_), {{0, 0, hidden_}});
  }

  bool is_projected(size_t state) const { return state == 0 && projection_ > 0; }
  int64_t state_width(size_t state) const { return is_projected(state) ? projection_ : hidden_; }

  Expr initial_state(size_t state, int64_t sweep) const {
    const Dim& batch = layer_.x().dim(0);
    if (state >= initial_states_.size() || !initial_states_[state])
      return full(layer_.graph, {{batch, state_width(state)}}, 0);
    const Expr given = float_input(layer_, state + 1);
    const Shape wanted = {depth_ * directions_, batch, state_width(state)};
    if (given.constraints().match(given.shape(), wanted)) return select(given, 0, sweep);
    throw OpError(fmt::format("needs its `{}` to be {}, but it is {}", state == 0 ? "h_0" : "c_0",
                              to_string(wanted), to_string(given.shape())),
                  fmt::format("that state is [layers * directions, batch, {}]",
                              is_projected(state) ? "proj_size" : "hidden_size"));
  }

  Layer& layer_;
  const CellKind& kind_;
  int64_t hidden_;
  int64_t projection_;  ///< 0 if there is none.
  int64_t depth_;
  int64_t directions_;
  std::vector<Exprs> last_states_;
  Exprs initial_states_;
  Expr lengths_;
};

}  // namespace

OpDefs recurrent_layers() {
  const Fields fields = {
      count_field("hidden_size", "The length of the state.").required(),
      count_field("num_layers", "How many are stacked.").at_most(1000).defaults_to(1), bias_field(),
      probability_field("dropout", "The dropout between two stacked layers.", 0),
      Field::boolean("bidirectional", "Also run backwards, and join the two results.")
          .defaults_to(false)};
  Fields rnn_fields = fields;
  rnn_fields.push_back(
      Field::text("nonlinearity", "The activation.").one_of({"tanh", "relu"}).defaults_to("tanh"));
  Fields lstm_fields = fields;
  lstm_fields.push_back(
      Field::integer(
          "proj_size",
          "Unless it is 0, a learned matrix projects `output` and `h` to this length at each step.")
          .at_least(0)
          .at_most(largest_size)
          .defaults_to(0));
  return {
      {.name = "rnn",
       .doc = "An Elman network over [batch, time, features]. Its states are [layers * directions, "
              "batch, hidden_size]. With int32 `lengths` [batch] as the last input, each sample "
              "stops at its own end, as in a packed sequence, and its later outputs are 0.",
       .inputs = {"input", "h_0?", "lengths?"},
       .outputs = {"output", "h_n"},
       .attributes = rnn_fields,
       .traits = {.result = Meaning::activations},
       .expand = [](Layer& layer) { return RecurrentStack(layer, rnn_cell).expand(); }},
      {.name = "gru",
       .doc =
           "A gated recurrent unit over [batch, time, features]. Its states are [layers * "
           "directions, batch, hidden_size]. With int32 `lengths` [batch] as the last input, each "
           "sample stops at its own end, as in a packed sequence, and its later outputs are 0.",
       .inputs = {"input", "h_0?", "lengths?"},
       .outputs = {"output", "h_n"},
       .attributes = fields,
       .traits = {.result = Meaning::activations},
       .expand = [](Layer& layer) { return RecurrentStack(layer, gru_cell).expand(); }},
      {.name = "lstm",
       .doc =
           "A long short-term memory over [batch, time, features]. Its states are [layers * "
           "directions, batch, hidden_size]. With int32 `lengths` [batch] as the last input, each "
           "sample stops at its own end, as in a packed sequence, and its later outputs are 0.",
       .inputs = {"input", "h_0?", "c_0?", "lengths?"},
       .outputs = {"output", "h_n", "c_n"},
       .attributes = lstm_fields,
       .traits = {.result = Meaning::activations},
       .expand = [](Layer& layer) { return RecurrentStack(layer, lstm_cell).expand(); }},
  };
}

}  // namespace dagweft
