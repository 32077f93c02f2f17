#include "golden.hpp"

#include <dagweft/ir/passes/decompose.hpp>
#include <dagweft/ir/passes/distribute.hpp>
#include <dagweft/ir/passes/lora.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/passes/training.hpp>

namespace dagweft::testing {
namespace {

/// No gradient reaches `unused`.
constexpr const char* regression = R"({
  "inputs": {"x": {"shape": ["batch", 3]}},
  "parameters": {"unused": {"shape": [2], "init": "zeros"}},
  "nodes": [{"name": "fc", "op": "linear", "inputs": "x", "out_features": 2, "bias": false,
             "init": {"weight": "ones"}},
            {"name": "loss", "op": "sum"}],
  "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}}})";

TEST_CASE("passes: dce drops what no output needs") {
  check_golden(graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 3]}, "spare": {"shape": [3]}},
    "nodes": [{"name": "dead", "op": "add", "inputs": ["x", "spare"]},
              {"name": "y", "op": "relu", "inputs": "x"}],
    "outputs": ["y"]})"),
               dce());
}

TEST_CASE("passes: cse merges equal nodes, and drops a cast that changes nothing") {
  check_golden(graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 3]}},
    "nodes": [{"name": "same", "op": "cast", "inputs": "x", "dtype": "float32"},
              {"name": "a", "op": "softmax", "inputs": "same", "dim": 1},
              {"name": "b", "op": "softmax", "inputs": "x", "dim": 1},
              {"name": "c", "op": "softmax", "inputs": "x", "dim": 0},
              {"name": "y", "op": "concat", "inputs": ["a", "b", "c"], "dim": 1}]})"),
               cse());
}

TEST_CASE("passes: max pooling moves before relu") {
  check_golden(graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 2, 4]}},
    "nodes": [{"name": "act", "op": "relu"},
              {"name": "pool", "op": "max_pool1d", "kernel_size": 2}]})"),
               pool_before_relu());
}

TEST_CASE("passes: decompose replaces the compound ops that are not kept") {
  const auto keep_silu = [](const Graph&, const Node& node) { return node.is(OpId::silu); };
  check_golden(graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 3]}},
    "nodes": [{"name": "act", "op": "silu"}, {"name": "y", "op": "softmax", "dim": 1}]})"),
               decompose(keep_silu));
}

TEST_CASE("passes: lora adds an adapter beside a linear layer") {
  const Object train = {
      {"seed", 0},
      {"lora", Object{{"nodes", Json::List{"fc"}}, {"r", 1}, {"alpha", 4}, {"dropout", 0}}}};
  std::vector<Value> moved;
  check_golden(graph_of_text(regression),
               lora(train, [](const std::string&) { return true; }, moved));
}

TEST_CASE("passes: autodiff, and each pass that takes its gradients") {
  const Graph forward = graph_of_text(regression);
  check_golden(forward, autodiff());
  const Graph backward = autodiff().run(forward);
  check_golden(backward, output_gradients());
  check_golden(backward, update_weights(network_of_text(regression).train));
  check_golden(backward, accumulate_gradients(network_of_text(regression).train));
}

TEST_CASE("passes: autodiff for other outputs") {
  Graph graph = graph_of_text(regression);
  graph.outputs.push_back({"fc", graph.nodes_of(OpId::dense).at(0)->outputs[0]});
  check_golden(graph, autodiff_outputs());
}

TEST_CASE("passes: a rank's share has an all_reduce wherever the batch is summed") {
  const auto second_of_two = [](const Graph& whole) {
    return distribute(whole, Share::of(4, 1, 2));
  };
  check_golden(run_pipeline("test", graph_of_text(regression), {autodiff(), dce()}),
               {"distribute", second_of_two});
}

}  // namespace
}  // namespace dagweft::testing
