#include <algorithm>

#include <dagweft/interop/import/ops/rule.hpp>

namespace dagweft::importer {
namespace {

struct Cell {
  OpId op;
  Sizes gates;  ///< ONNX's place of each gate, in our order.
  size_t states;
  Json::List activations;
};

/// Whether every element is certain to be that.
bool is_all(const ImportedTensor& x, const SymInt& value) {
  const ImportedTensor& whole = x.made_by(OpId::slice) ? x.step->inputs[0] : x;
  if (const Step* full = whole.made_by(OpId::full)) {
    const Json& fill = full->attributes["fill_value"];
    return fill == written(value) || (fill == Json(0.0) && value == 0);
  }
  if (!x.is_constant() || x.learns() || !value.fixed()) return false;
  const auto is_value = [&](auto element) {
    return static_cast<double>(element) == static_cast<double>(value.value());
  };
  return std::ranges::all_of(x.known->reals, is_value) &&
         std::ranges::all_of(x.known->integers, is_value);
}

class Recurrence {
 public:
  Recurrence(const Use& use, const Cell& cell)
      : use_(use),
        cell_(cell),
        direction_(use.text("direction", "forward")),
        sweeps_(direction_ == "bidirectional" ? 2 : 1),
        hidden_(use.input(2).dim(-1).value()),
        is_batch_first_(use.flag("layout")) {}

  ImportedTensors results() const {
    if (use_.x().is_empty() || hidden_ == 0) refuse("is not supported without elements");
    const ImportedTensor x = in_running_order(swapped_if(!is_batch_first_, use_.x()));
    if (use_.integer("hidden_size", hidden_) != hidden_)
      refuse("has a `hidden_size` other than its weights'");
    const bool has_lengths = use_.has(4) && !is_all(use_.input(4), x.dim(1));
    if (has_lengths && direction_ == "reverse") {
      refuse("is not supported in reverse alone with sequences of several lengths");
    }
    Step layer{cell_.op, {x}, attributes(), weights(x.dim(2))};
    const Lengths state_shape = {sweeps_, x.dim(0), hidden_};
    add_initial_states(layer, state_shape);
    if (has_lengths) layer.inputs.push_back(expand(use_.input(4), {x.dim(0)}));
    const ImportedTensor output = emit(std::move(layer), {x.dim(0), x.dim(1), sweeps_ * hidden_});

    ImportedTensors results = {with_sweeps_apart(in_running_order(output))};
    ImportedTensor state = output;
    state.shape = state_shape;
    for (state.output = 1; state.output <= cell_.states; ++state.output) {
      results.push_back(swapped_if(is_batch_first_, state));
    }
    return results;
  }

 private:
  static ImportedTensor swapped_if(bool swaps, const ImportedTensor& x) {
    return permute(x, swaps ? Sizes{1, 0, 2} : Sizes{0, 1, 2});
  }
  ImportedTensor in_running_order(const ImportedTensor& x) const {
    return direction_ == "reverse" ? flip(x, 1) : x;
  }

  /// [batch, time, sweeps, hidden], or else [time, sweeps, batch, hidden].
  ImportedTensor with_sweeps_apart(const ImportedTensor& output) const {
    if (sweeps_ == 1 && !is_batch_first_) return unsqueeze(swapped_if(true, output), 1);
    const ImportedTensor apart = reshape(output, {output.dim(0), output.dim(1), sweeps_, hidden_});
    return is_batch_first_ ? apart : permute(apart, {1, 2, 0, 3});
  }

  Object attributes() const {
    Object settings = {{"hidden_size", hidden_}};
    if (sweeps_ == 2) settings.set("bidirectional", true);
    if (!use_.has(3)) settings.set("bias", false);
    if (use_.node.op == "GRU" && !use_.flag("linear_before_reset")) {
      refuse("is not supported without `linear_before_reset`");
    }
    if (!use_.has("activations")) return settings;
    const Json& stated = use_.node.attributes["activations"];
    const auto is_for_each_sweep = [&](const Json::List& activations) {
      Json::List all = activations;
      if (sweeps_ == 2) all.insert(all.end(), activations.begin(), activations.end());
      return stated == Json(all);
    };
    if (use_.node.op == "RNN" && is_for_each_sweep({Json("Relu")})) {
      settings.set("nonlinearity", "relu");
    } else if (!is_for_each_sweep(cell_.activations)) {
      refuse("is not supported with the `activations` {}", to_string(stated));
    }
    return settings;
  }

  /// The input as [sweeps, gates, hidden, ...], with the gates in our order.
  ImportedTensor by_gate(const ImportedTensor& stored, const Lengths& row) const {
    Lengths shape = {sweeps_, std::ssize(cell_.gates) * hidden_};
    shape.insert(shape.end(), row.begin(), row.end());
    if (stored.shape != shape)
      refuse("needs weights of {}, but has {}", to_string(shape), to_string(stored.shape));
    Lengths apart = shape;
    apart[1] = hidden_;
    apart.insert(apart.begin() + 1, std::ssize(cell_.gates));
    return reshape(gather(reshape(stored, apart), 1, use_.builder.vector(lengths_of(cell_.gates))),
                   shape);
  }

  std::vector<Weight> weights(const SymInt& features) const {
    const ImportedTensor& input_weight = use_.known(1, "W");
    std::vector<Weight> all = {
        {"weight_ih",
         by_gate(input_weight,
                 {use_.builder.common(features, input_weight.dim(-1)).value_or(features)})},
        {"weight_hh", by_gate(use_.known(2, "R"), {hidden_})}};
    if (use_.has(3)) {
      const int64_t rows = std::ssize(cell_.gates) * hidden_;
      all.push_back({"bias_ih", by_gate(slice(use_.known(3, "B"), 1, 0, rows), {})});
      all.push_back({"bias_hh", by_gate(slice(use_.known(3, "B"), 1, rows, far_end), {})});
    }
    std::vector<Weight> by_sweep;
    for (int64_t sweep = 0; sweep < sweeps_; ++sweep) {
      for (const auto& [name, values] : all) {
        by_sweep.push_back({name + (sweep == 0 ? "_l0" : "_l0_reverse"), select(values, 0, sweep)});
      }
    }
    return by_sweep;
  }

  /// Zeros at the end are left out, since they are the layer's own start.
  void add_initial_states(Step& layer, const Lengths& shape) const {
    constexpr size_t first = 5;
    size_t count = cell_.states;
    while (count > 0 && (!use_.has(first + count - 1) || is_all(use_.input(first + count - 1), 0)))
      --count;
    for (size_t index = first; index < first + count; ++index) {
      const ImportedTensor state =
          use_.has(index) ? swapped_if(is_batch_first_, use_.input(index)) : like(use_.x(), 0);
      layer.inputs.push_back(expand(state, shape));
    }
  }

  const Use& use_;
  const Cell& cell_;
  std::string direction_;
  int64_t sweeps_;
  int64_t hidden_;
  bool is_batch_first_;
};

Rule recurrent_rule(std::string_view op, const Cell& cell) {
  return {op, Takes::floats,
          "activations direction=forward|reverse|bidirectional hidden_size layout output_sequence "
          "input_forget=0 linear_before_reset=1",
          [cell](const Use& use) { return Recurrence(use, cell).results(); }};
}

}  // namespace

Rules recurrent_rules() {
  return {
      recurrent_rule("RNN", {OpId::rnn, {0}, 1, {Json("Tanh")}}),
      recurrent_rule("GRU", {OpId::gru, {1, 0, 2}, 1, {Json("Sigmoid"), Json("Tanh")}}),
      recurrent_rule("LSTM",
                     {OpId::lstm, {0, 2, 3, 1}, 2, {Json("Sigmoid"), Json("Tanh"), Json("Tanh")}})};
}

}  // namespace dagweft::importer
