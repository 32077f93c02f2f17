#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <set>

#include <dagweft/tests/ops/trial.hpp>

namespace dagweft::test {
namespace {

/// `@` stands for a random earlier value, `#` for a width, and `%` for 1, 2 or 3.
constexpr std::array node_patterns = {
    R"("op": "linear", "inputs": [@], "out_features": #)",
    R"("op": "linear", "inputs": [@], "out_features": #, "bias": false)",
    R"("op": "conv2d", "inputs": [@], "out_channels": #, "kernel_size": 3, "padding": 1)",
    R"("op": "conv2d", "inputs": [@], "out_channels": #, "kernel_size": [%, %], "stride": [%, 1])",
    R"("op": "conv2d", "inputs": [@], "out_channels": #, "kernel_size": 1, "bias": false)",
    R"("op": "conv2d", "inputs": [@], "out_channels": #, "kernel_size": 3, "padding": 1, "groups": #)",
    R"("op": "conv1d", "inputs": [@], "out_channels": #, "kernel_size": %, "padding": "same")",
    R"("op": "conv_transpose2d", "inputs": [@], "out_channels": #, "kernel_size": 2, "stride": [1, %])",
    R"("op": "batch_norm", "inputs": [@], "eps": 0.1)",
    R"("op": "layer_norm", "inputs": [@], "eps": 0.1)",
    R"("op": "group_norm", "inputs": [@], "num_groups": %, "eps": 0.1)",
    R"("op": "max_pool2d", "inputs": [@], "kernel_size": 2, "stride": %)",
    R"("op": "avg_pool2d", "inputs": [@], "kernel_size": 3, "stride": %, "padding": 1)",
    R"("op": "multihead_attention", "inputs": [@], "num_heads": %, "is_causal": true)",
    R"("op": "lstm", "inputs": [@], "hidden_size": #)",
    R"("op": "gru", "inputs": [@], "hidden_size": %, "bidirectional": true)",
    R"("op": "relu", "inputs": [@])",
    R"("op": "tanh", "inputs": [@])",
    R"("op": "sigmoid", "inputs": [@])",
    R"("op": "gelu", "inputs": [@])",
    R"("op": "silu", "inputs": [@])",
    R"("op": "leaky_relu", "inputs": [@])",
    R"("op": "dropout", "inputs": [@], "p": 0.%)",
    R"("op": "softmax", "inputs": [@], "dim": -%)",
    R"("op": "add", "inputs": [@, @])",
    R"("op": "add", "inputs": [@, @])",
    R"("op": "sub", "inputs": [@, @])",
    R"("op": "mul", "inputs": [@, @])",
    R"("op": "mul", "inputs": [@, 0.%])",
    R"("op": "matmul", "inputs": [@, @])",
    R"("op": "concat", "inputs": [@, @], "dim": %)",
    R"("op": "mean", "inputs": [@], "dim": -%, "keepdim": true)",
    R"("op": "mean", "inputs": [@], "dim": [2, 3])",
    R"("op": "sum", "inputs": [@], "dim": %)",
    R"("op": "flatten", "inputs": [@], "start_dim": %)",
    R"("op": "transpose", "inputs": [@], "dim0": %, "dim1": -%)",
    R"("op": "slice", "inputs": [@], "dim": %, "start": 1, "step": %)",
    R"("op": "select", "inputs": [@], "dim": %, "index": -1)",
    R"("op": "pad", "inputs": [@], "pad": [%, 0])",
};

/// Grows a model one random node at a time, keeping each that the validator accepts.
class RandomModel {
 public:
  explicit RandomModel(uint32_t seed)
      : random_(seed),
        batch_(pick({1, 2, 3, 7, 13, 33})),
        widths_{pick({1, 3, 6, 16}), pick({2, 5, 17, 32})} {
    model_ = parse_json({.text = filled(R"({
        "inputs": {"v0": {"shape": ["batch", #]}, "v1": {"shape": ["batch", %, #]},
                   "v2": {"shape": ["batch", #, 5, 4]}},
        "parameters": {"v3": {"shape": [#]}}, "nodes": []})")});
    const size_t wanted = 3 + below(12);
    while (nodes().size() < wanted) grow();
    model_.object().set("outputs", outputs());
  }

  const Json& model() const { return model_; }
  int64_t batch() const { return batch_; }

 private:
  static constexpr size_t declared = 4;

  size_t below(size_t count) { return random_() % count; }
  int64_t pick(const Sizes& choices) { return choices[below(choices.size())]; }
  Json::List& nodes() { return model_.object().find("nodes")->value.list(); }

  /// Most often the latest, so that chains form for the backend to fuse.
  std::string earlier_value() {
    const size_t count = declared + nodes().size();
    return fmt::format(R"("v{}")", below(2) == 0 && count > declared ? count - 1 : below(count));
  }

  std::string filled(std::string_view pattern) {
    std::string text;
    for (const char letter : pattern) {
      if (letter == '@') {
        text += earlier_value();
      } else if (letter == '#' || letter == '%') {
        text += std::to_string(letter == '#' ? pick(widths_) : pick({1, 2, 3}));
      } else {
        text += letter;
      }
    }
    return text;
  }

  /// A node, or now and then another use of an earlier one's weights.
  Json random_node(std::string_view pattern) {
    Json node = parse_json({.text = "{" + filled(pattern) + "}"});
    for (const Json& earlier : nodes()) {
      if (earlier["op"] == node["op"] && below(3) == 0) node.object().set("share", earlier["name"]);
    }
    if (below(4) == 0) node.object().set("recompute", true);
    node.object().set("name", fmt::format("v{}", declared + nodes().size()));
    return node;
  }

  void grow() {
    const std::string_view pattern = node_patterns[below(node_patterns.size())];
    for (int attempt = 0; attempt < 6; ++attempt) {
      nodes().push_back(random_node(pattern));
      const Network network = validate({model_}, {.sizes = {{"batch", batch_}}});
      const Graph& graph = network.graph;
      if (!has_errors(network.diagnostics) &&
          graph.type(graph.outputs[0].value).elements() < 1000 * batch_)
        return;
      nodes().pop_back();
    }
  }

  /// Every node that nothing reads, and a few that something does.
  Json::List outputs() {
    std::set<std::string> read;
    for (const Json& node : nodes()) {
      for (const Json& operand : node["inputs"].list()) read.insert(to_string(operand));
    }
    Json::List names;
    for (const Json& node : nodes()) {
      if (!read.contains(to_string(node["name"])) || below(10) == 0) names.push_back(node["name"]);
    }
    return names;
  }

  std::mt19937 random_;
  int64_t batch_;
  Sizes widths_;
  Json model_;
};

uint32_t random_graph_count() {
  const char* stated = std::getenv("DAGWEFT_RANDOM_GRAPHS");
  return stated ? std::stoul(stated) : 100;
}

TEST_CASE("random graphs: the fast backend equals the reference, however it fuses and reuses") {
  const uint32_t count = random_graph_count();
  uint32_t refused = 0;
  for (uint32_t seed = 0; seed < count; ++seed) {
    const RandomModel random(seed);
    const int64_t batch = random.batch();
    const Trial trial(random.model(), seed % 5 == 4 ? Mode::inference : Mode::training, batch);
    const Arrays expected = trial.run(*make_reference_backend());
    for (uint32_t variant = 0; variant < 4; ++variant) {
      const BackendOptions options = {.threads = static_cast<int>((seed + variant) % 3) + 1,
                                      // A limit that cannot be met recomputes all that helps.
                                      .memory_limit = variant == 1 ? 1 : 0,
                                      .tuning = {.round_mb = (seed + variant) % 2 * 128},
                                      .fuse = variant < 2,
                                      .reuse_buffers = variant % 2 == 0,
                                      .poison_dead_buffers = true,
                                      .split_small_work = true};
      INFO("seed ", seed, ", variant ", variant, ", batch ", batch, ", threads ", options.threads,
           ", fuse ", options.fuse, ", reuse ", options.reuse_buffers, ": ",
           to_string(random.model()));
      std::string fault;
      CHECK_NOTHROW(fault = mismatch(trial.run(*make_onednn_backend(options)), expected, 1e-4));
      CHECK(fault == "");
      if (!fault.empty()) break;
    }
    INFO("seed ", seed, " on ranks, batch ", batch, ": ", to_string(random.model()));
    const std::optional<std::string> fault = trial.mismatch_on_ranks(expected, 1e-4);
    CHECK(fault.value_or("") == "");
    refused += fault ? 0 : 1;
  }
  // Broadcasting now and then makes a [batch, batch] tensor.
  CHECK(refused <= 3 + count / 10);
}

/// Rounding moves some values across the corner of a relu or a maximum. Each of those changes a
/// whole term of a gradient, so only a smooth model has a bound.
Json without_corners(Json model) {
  for (Json& node : model.object().find("nodes")->value.list()) {
    if (node["op"] == Json("relu") || node["op"] == Json("leaky_relu"))
      node.object().set("op", "silu");
    if (node["op"] == Json("max_pool2d")) node.object().set("op", "avg_pool2d");
  }
  return model;
}

/// Joins the gradients of each node's parameters into one array. A bias before a norm has a
/// gradient of 0, whose error has the scale of the weight's gradient.
Arrays joined_by_node(const Arrays& arrays) {
  std::map<std::string, std::vector<float>> joined;
  for (const auto& [name, values] : arrays) {
    const size_t end = name.starts_with("grad.") ? name.find('.', 5) : name.size();
    for (int64_t at = 0; at < values.size(); ++at)
      joined[name.substr(0, end)].push_back(static_cast<float>(values.at(at)));
  }
  Arrays result;
  for (const auto& [name, values] : joined) result[name] = Array({std::ssize(values)}, values);
  return result;
}

TEST_CASE("random graphs: bf16 is within 2^-5 of the range of each node's results") {
  if (!has_native_bf16()) return;
  for (uint32_t seed = 0; seed < random_graph_count(); ++seed) {
    const RandomModel random(seed);
    const Json model = without_corners(random.model());
    const Trial trial(model, seed % 5 == 4 ? Mode::inference : Mode::training, random.batch());
    const BackendOptions options = {.threads = static_cast<int>(seed % 3) + 1,
                                    .precision = Precision::bf16,
                                    .fuse = seed % 4 != 3,
                                    .poison_dead_buffers = true,
                                    .split_small_work = true};
    INFO("seed ", seed, ", batch ", random.batch(), ": ", to_string(model));
    CHECK(mismatch(joined_by_node(trial.run(*make_onednn_backend(options))),
                   joined_by_node(trial.run(*make_onednn_backend())), 0x1p-5) == "");
  }
}

}  // namespace
}  // namespace dagweft::test
