#include <doctest/doctest.h>

#include <cmath>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/model/op_reference.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/tests/paths.hpp>

#include "models.hpp"

namespace dagweft::testing {
namespace {

const Node& variable_at(const Network& network, std::string_view name) {
  const auto variables = network.graph.nodes_of(OpId::variable);
  const auto found =
      std::ranges::find_if(variables, [&](const Node* node) { return node->name() == name; });
  return *variables.at(found - variables.begin());
}

TEST_CASE("model: every part of the language builds") {
  const Network network = build_network(model_of_everything(), {.mode = Mode::training});
  CHECK(render(network.diagnostics) == "");
  CHECK(network.name == "everything");
  CHECK(network.sizes.at("batch") == 5);
  CHECK(type_at(network, "logits") == "[batch, 3]");
  CHECK(type_at(network, "stage.1.up.fc") == "[batch, 6]");
  CHECK(network.graph.outputs[1].name == "rnn:h_n");
  CHECK(network.graph.updates.size() >= 2);

  CHECK(attr::Variable(variable_at(network, "stage.1.down.bias")).init()["type"].text() == "zeros");
  CHECK(attr::Variable(variable_at(network, "neck.down.bias")).init()["type"].text() == "uniform");
  CHECK(attr::Variable(variable_at(network, "table")).init().is_null());
  CHECK_FALSE(attr::Variable(variable_at(network, "rnn.weight_ih_l0")).trainable());
  CHECK(part_at(network, "stage.0.up.fc").recompute);
  CHECK(part_at(network, "neck").debug);
  CHECK(part_at(network, "scaled").numbers.at(1) == 0.5);
  CHECK(part_at(network, "pair").outputs.size() == 2);
  CHECK(network.graph.producer(part_at(network, "pair.right").outputs[0]).after ==
        part_at(network, "pair.left").outputs);
}

TEST_CASE("model: the workloads draw no message") {
  for (const auto& file :
       std::filesystem::directory_iterator(paths::checkout() + "/bench/workloads")) {
    CHECK(messages_of(load_document(file)) == "");
  }
}

TEST_CASE("model: unnamed nodes are counted by op, and read the node above") {
  const Network network = build_network(model_with(R"("nodes": [
      {"op": "relu"}, {"name": "named", "op": "relu"}, {"op": "tanh"}, {"op": "relu"}])"));
  CHECK(network.graph.outputs.at(0).name == "relu_1");
  CHECK(&network.parts[part_at(network, "relu_1").inputs[0].part] == &part_at(network, "tanh_0"));
}

TEST_CASE("model: the default output is never the loss") {
  const Network network = build_network(model_with(
      R"("nodes": [{"op": "relu"}, {"name": "loss", "op": "mean"}], "train": {"loss": "loss"})"));
  CHECK(network.graph.outputs.at(0).name == "relu_0");
}

TEST_CASE("model: expressions have Python's precedence and rounding") {
  const auto width = [](const std::string& expression) {
    return type_at(
        build_network(model_with(
            R"("vars": {"k": 7.0}, "nodes": [{"name": "fc", "op": "linear", "out_features": ")" +
            expression + "\"}]")),
        "fc");
  };
  CHECK(width("1 + 2 * $k") == "[batch, 15]");
  CHECK(width("(1 + 2) * $k - $k - 1") == "[batch, 13]");
  CHECK(width("$k / 2") == "[batch, 3]");
  CHECK(width("10 + -$k // 2") == "[batch, 6]");
  CHECK(width("-$k % 4") == "[batch, 1]");
}

TEST_CASE("model: text that only holds a dollar stays text") {
  const Network network = build_network(model_with(R"("nodes": [{"name": "$a", "op": "relu"}],
      "data": {"inputs": {"x": {"columns": ["price in $", "cost_$usd", "$$usd"]}}})"));
  CHECK(to_string(network.data["inputs"]["x"]["columns"]) ==
        R"(["price in $", "cost_$usd", "$usd"])");
}

TEST_CASE("model: a block's default can build on the var that it hides") {
  const Network network = build_network(model_with(R"("vars": {"n": 3},
      "blocks": {"wide": {"vars": {"n": "2 * $n"}, "nodes": [{"op": "linear", "out_features": "$n"}]}},
      "nodes": [{"name": "a", "op": "wide"}, {"name": "b", "op": "wide", "n": "$n + 1"}])"));
  CHECK(type_at(network, "a") == "[batch, 6]");
  CHECK(type_at(network, "b") == "[batch, 4]");
}

TEST_CASE("model: a repeat chains its leading inputs and keeps the others") {
  const Network network = build_network(model_with(
      R"("nodes": [{"name": "grown", "op": "concat", "inputs": ["x", "x"], "dim": 1, "repeat": 3}])"));
  CHECK(type_at(network, "grown") == "[batch, 16]");
}

TEST_CASE("model: a whole number leaves integers as they are") {
  const Network network = build_network(model_with(R"("nodes": [
      {"name": "i", "op": "argmax", "dim": 1}, {"name": "a", "op": "add", "inputs": ["i", 1]},
      {"name": "b", "op": "add", "inputs": ["i", 1.0]}], "outputs": ["a", "b"])"));
  CHECK(type_at(network, "a") == "int32 [batch]");
  CHECK(type_at(network, "b") == "[batch]");
}

TEST_CASE("model: constants keep their values") {
  const Network network = build_network(model_with(R"(
      "constants": {"c": {"value": [1, "-inf", 3, 4], "shape": [1, 4]}},
      "nodes": [{"op": "add", "inputs": ["x", "c"]}])"));
  CHECK(*network.graph.nodes_of(OpId::constant).at(0)->data ==
        Array({1, 4}, std::vector<float>{1, -INFINITY, 3, 4}));
}

TEST_CASE("model: sharing crosses blocks both ways, whichever node comes first") {
  const Network network = build_network(model_with(R"(
      "blocks": {"unit": {"nodes": [
          {"name": "lent", "op": "linear", "out_features": 4, "bias": false},
          {"name": "fc", "op": "linear", "out_features": 4, "bias": false, "share": "fc"}]}},
      "nodes": [
          {"name": "a", "op": "unit"},
          {"name": "b", "op": "unit", "share": "a", "repeat": 3},
          {"name": "fc", "op": "linear", "out_features": 4, "bias": false, "init": {"weight": "ones"}},
          {"op": "linear", "out_features": 4, "bias": false, "share": "b.2.lent"}])"));
  CHECK(variable_names(network) == "a.lent.weight fc.weight");
  CHECK(attr::Variable(variable_at(network, "fc.weight")).init()["type"].text() == "ones");
  CHECK(&network.parts[*part_at(network, "b.1.fc").shares] == &part_at(network, "fc"));
}

TEST_CASE("model: a head can be tied to an embedding") {
  const Network network = build_network(document_from(R"({
      "inputs": {"x": {"shape": ["batch"], "dtype": "int32"}},
      "nodes": [{"name": "tokens", "op": "embedding", "num_embeddings": 9, "embedding_dim": 4},
                {"op": "linear", "out_features": 9, "bias": false, "share": "tokens"}]})"));
  CHECK(variable_names(network) == "tokens.weight");
}

TEST_CASE("model: shared statistics are updated once, by both uses in turn") {
  const auto updates = [](const std::string& nodes) {
    return build_network(model_with("\"nodes\": [" + nodes + "]"), {.mode = Mode::training})
        .graph.updates.size();
  };
  const std::string norm = R"({"name": "norm", "op": "batch_norm"})";
  CHECK(updates(norm + R"(, {"op": "batch_norm", "share": "norm"})") == updates(norm));
  CHECK(updates(R"({"op": "batch_norm", "trainable": false})") == 0);
}

TEST_CASE("model: `after` binds all in a block, and can name a block's input") {
  const Network network = build_network(model_with(R"(
      "blocks": {"unit": {"inputs": ["a", "b"], "nodes": [{"op": "relu", "after": ["b"]}]}},
      "nodes": [{"name": "use", "op": "unit", "inputs": ["x", "passed"], "after": ["early"]},
                {"name": "passed", "op": "tanh", "inputs": ["x"]},
                {"name": "early", "op": "sin", "inputs": ["x"]}], "outputs": ["use"])"));
  CHECK(network.graph.nodes_of(OpId::relu).at(0)->after ==
        std::vector{part_at(network, "passed").outputs[0], part_at(network, "early").outputs[0]});
}

TEST_CASE("model: a size that no data has fixed is no cause for an error") {
  const Document document = document_from(R"({
      "inputs": {"sound": {"shape": ["batch", 1, "samples"]}},
      "nodes": [{"op": "conv1d", "out_channels": 2, "kernel_size": 1024}]})");
  CHECK(messages_of(document) == "");
  CHECK_THROWS_AS(build_network(document, {.sizes = {{"samples", 1000}}}), Error);
}

TEST_CASE("model: a fault leaves the rest standing") {
  const Network network = validate(model_with(R"("nodes": [
      {"name": "bad", "op": "softmax", "dim": 5}, {"name": "below", "op": "relu"},
      {"name": "apart", "op": "tanh", "inputs": ["x"]}])"));
  CHECK(network.diagnostics.size() == 1);
  CHECK(part_at(network, "below").outputs.empty());
  CHECK(type_at(network, "apart") == "[batch, 4]");
}

TEST_CASE("model: a named dimension gets a size that suits the model, if there is one") {
  const auto faults = [](const std::string& nodes) {
    const std::string text =
        R"({"inputs": {"x": {"shape": ["batch", 1, "h", "w"]}}, "nodes": [)" + nodes + "]}";
    return render(validate({parse_json({"model.json", text})}).diagnostics);
  };
  CHECK(faults(R"({"op": "reshape", "shape": ["batch", "h", "w / 11", 11]})") == "");
  CHECK(faults(R"({"op": "narrow", "dim": 2, "start": 50000, "length": 3})") == "");
  CHECK(faults(R"({"op": "arange", "end": "w - 60000"})").starts_with("warning: `x` is never"));
  const std::string too_large_at_64 =
      R"({"inputs": {"x": {"shape": ["batch", "a", "b", "c", "d", "e"]}},
                                          "nodes": [{"op": "relu"}]})";
  CHECK(validate({parse_json({"model.json", too_large_at_64})}).diagnostics.empty());
  const std::string halve_and_restore = R"(
      {"op": "conv2d", "out_channels": 1, "kernel_size": 3, "stride": 2, "padding": 1},
      {"name": "up", "op": "conv_transpose2d", "out_channels": 1, "kernel_size": 3, "stride": 2, "padding": 1},
      {"op": "add", "inputs": ["x", "up"]})";
  CHECK(faults(halve_and_restore) == "");
  const std::string later_fault = faults(halve_and_restore + R"(, {"op": "softmax", "dim": 7})");
  CHECK(later_fault.starts_with("error: `softmax`"));
  const std::string hopeless = faults(R"(
      {"name": "half", "op": "max_pool2d", "kernel_size": 2}, {"op": "add", "inputs": ["x", "half"]})");
  CHECK(hopeless.starts_with(
      "error: `add` cannot combine [batch, 1, h, w] with [batch, 1, h / 2, w / 2]"));
}

TEST_CASE("model: no attribute is hidden by a key that every node has") {
  for (const OpDef* op : public_ops()) {
    for (const Field& attribute : op->attributes) {
      CHECK(std::ranges::count(node_fields(), attribute.name, &Field::name) == 0);
    }
  }
}

TEST_CASE("model: the op reference tells of one op, and of a misspelt one") {
  CHECK(op_help("linear").find("out_features: integer, at least 1 (required)") !=
        std::string::npos);
  CHECK(op_index().find("\nconv2d ") != std::string::npos);
  CHECK_THROWS_WITH(op_help("liner"), doctest::Contains("did you mean `linear`?"));
}

}  // namespace
}  // namespace dagweft::testing
