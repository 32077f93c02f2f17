#include <fmt/format.h>

#include <algorithm>

#include <dagweft/interop/export/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

struct CellForm {
  const char* op;
  Sizes gates;  ///< PyTorch's number of each gate, in ONNX's order.
  size_t states;
};

Weight matrix_product(const Weight& left, const Weight& right) {
  const Sizes shape = {left.shape[0], right.shape[1]};
  const auto read = [=] {
    const Array a = left.read();
    const Array b = right.read();
    const int64_t depth = right.shape[0];
    std::vector<float> product(shape[0] * shape[1]);
    for (int64_t at = 0; at < a.size(); ++at) {
      const float factor = a.floats()[at];
      float* sum = &product[at / depth * shape[1]];
      for (const float term : b.floats().subspan(at % depth * shape[1], shape[1]))
        *sum++ += factor * term;
    }
    return Array(shape, std::move(product));
  };
  return {shape, read, left.use};
}

/// One ONNX op for each level. ONNX Runtime wants time as the first axis.
///
/// ONNX's LSTM has no projection. A projected one equals a plain one whose recurrent weights
/// include the projection, with its hidden states projected afterwards.
class RecurrentLevels {
 public:
  RecurrentLevels(const Use& use, const CellForm& form)
      : use_(use),
        form_(form),
        hidden_(use["hidden_size"].integer()),
        projection_(use.op == OpId::lstm ? use["proj_size"].integer() : 0),
        depth_(use["num_layers"].integer()),
        directions_(use["bidirectional"].boolean() ? 2 : 1) {}

  OnnxValues translate() const {
    // No state of the plain LSTM need project to a given one, so the steps are then unrolled.
    if (projection_ > 0 && use_.inputs.size() > (has_lengths() ? 2 : 1)) return {};
    OnnxValue x = transpose(use_.x(), {1, 0, 2});
    std::vector<OnnxValues> last_states(form_.states);
    for (int64_t level = 0; level < depth_; ++level) {
      if (level > 0) x = dropout(x, use_["dropout"].number());
      OnnxValues results =
          use_.builder().call(form_.op, operands(x, level), settings(), 1 + form_.states);
      if (projection_ > 0) {
        const OnnxValue matrices = projections(level);
        for (const size_t hidden : {0, 1})
          results[hidden] = call("MatMul", {results[hidden], matrices});
      }
      const int64_t width = projection_ > 0 ? projection_ : hidden_;
      x = directions_ == 1 ? call("Squeeze", {results[0], use_.builder().integers({1})})
                           : reshape(transpose(results[0], {0, 2, 1, 3}), {0, 0, 2 * width});
      for (size_t state = 0; state < form_.states; ++state) {
        last_states[state].push_back(results[1 + state]);
      }
    }
    OnnxValues outputs = {transpose(x, {1, 0, 2})};
    for (const OnnxValues& states : last_states) outputs.push_back(concat(states, 0));
    return outputs;
  }

 private:
  bool has_lengths() const { return use_.type(use_.inputs.size() - 1).dtype == DType::int32; }

  OnnxValues operands(const OnnxValue& x, int64_t level) const {
    OnnxValues all = {
        x, packed("W", {"weight_ih"}, level), packed("R", {"weight_hh"}, level),
        use_["bias"].boolean() ? packed("B", {"bias_ih", "bias_hh"}, level) : OnnxValue(),
        has_lengths() ? cast(use_.input(use_.inputs.size() - 1), ElementType::int32) : OnnxValue()};
    for (size_t state = 1; state < use_.inputs.size() - (has_lengths() ? 1 : 0); ++state) {
      const OnnxValue given = use_.input(state);
      all.push_back(depth_ == 1 ? given
                                : slice(given, 0, level * directions_, (level + 1) * directions_));
    }
    return all;
  }

  Object settings() const {
    Object all = {{"hidden_size", hidden_},
                  {"direction", directions_ == 2 ? "bidirectional" : "forward"}};
    if (use_.op == OpId::gru) all.set("linear_before_reset", 1);
    if (use_["nonlinearity"] == Json("relu"))
      all.set("activations", Json::List(directions_, "Relu"));
    return all;
  }

  OnnxValue weight_of(std::string_view kind, int64_t level, int64_t direction) const {
    return use_.weight(fmt::format("{}_l{}{}", kind, level, direction ? "_reverse" : ""));
  }

  Weight values_of(std::string_view kind, int64_t level, int64_t direction) const {
    const Weight& own = use_.builder().weights.at(weight_of(kind, level, direction).name);
    if (projection_ == 0 || kind != "weight_hh") return own;
    return matrix_product(own, values_of("weight_hr", level, direction));
  }

  /// [directions, hidden, projection].
  OnnxValue projections(int64_t level) const {
    OnnxValues matrices;
    for (int64_t direction = 0; direction < directions_; ++direction) {
      matrices.push_back(call(
          "Unsqueeze", {weight_of("weight_hr", level, direction), use_.builder().integers({0})}));
    }
    return transpose(concat(matrices, 0), {0, 2, 1});
  }

  /// [directions, rows...], where the rows are the gates of each of those weights in turn.
  OnnxValue packed(std::string_view name, const std::vector<std::string_view>& kinds,
                   int64_t level) const {
    // Layers that share their weights find those of the first under its name.
    const std::string first = weight_of(kinds[0], level, 0).name;
    const std::string packed_name =
        fmt::format("{}.{}_l{}", first.substr(0, first.rfind('.')), name, level);
    if (use_.builder().weights.at(first).is_tied && use_.builder().weights.contains(packed_name))
      return {&use_.builder(), packed_name};
    std::vector<Weight> parts;
    for (int64_t direction = 0; direction < directions_; ++direction) {
      for (const std::string_view kind : kinds) parts.push_back(values_of(kind, level, direction));
    }
    Sizes shape = parts[0].shape;
    shape[0] *= std::ssize(kinds);
    shape.insert(shape.begin(), directions_);
    const auto read = [parts, shape, gates = form_.gates, hidden = hidden_] {
      Array joined(shape);
      auto next = joined.bytes().begin();
      for (const Weight& part : parts) {
        const Array values = part.read();
        for (const int64_t gate : gates) {
          next = std::ranges::copy(values.rows(gate * hidden, hidden), next).out;
        }
      }
      return joined;
    };
    return use_.builder().weight(packed_name, {shape, read, parts[0].use});
  }

  const Use& use_;
  const CellForm& form_;
  int64_t hidden_;
  int64_t projection_;  ///< 0 if there is none.
  int64_t depth_;
  int64_t directions_;
};

Rule recurrence_by(const CellForm& form) {
  return [form](const Use& use) { return RecurrentLevels(use, form).translate(); };
}

}  // namespace

void add_recurrent_rules(Rules& rules) {
  rules.layers[OpId::rnn] = recurrence_by({"RNN", {0}, 1});
  rules.layers[OpId::gru] = recurrence_by({"GRU", {1, 0, 2}, 1});
  rules.layers[OpId::lstm] = recurrence_by({"LSTM", {0, 3, 1, 2}, 2});
}

}  // namespace dagweft::interop::exporter
