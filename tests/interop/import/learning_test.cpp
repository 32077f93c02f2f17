// What an imported model learns. tools/onnx/check_pytorch.py trains real exports beside PyTorch.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include <dagweft/dagweft.hpp>
#include <dagweft/interop/import/import.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/interop/import/onnx_text.hpp>

namespace dagweft::fixtures {
namespace {

interop::Imported import_from(std::string_view producer, std::string_view graph) {
  return interop::import_onnx_bytes(onnx_file(fmt::format(
      R"(<ir_version: 9, opset_import: ["": 20], producer_name: "{}"> {})", producer, graph)));
}

/// Sorted.
Words trained_weights(const Document& document) {
  const Network network = build_network(document);
  Words names;
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    if (attr::Variable(*variable).role() == attr::Role::parameter &&
        attr::Variable(*variable).trainable())
      names.push_back(variable->name());
  }
  std::ranges::sort(names);
  return names;
}

const Json& node_named(const Document& document, const std::string& name) {
  const Json::List& nodes = document.root["nodes"].list();
  const auto found =
      std::ranges::find(nodes, Json(name), [](const Json& node) { return node["name"]; });
  REQUIRE_MESSAGE(found != nodes.end(), name);
  return *found;
}

TEST_CASE("import: the merged ones and zeros of separate norms are not tied") {
  const interop::Imported model = import_from("optimizer", R"(g (float[N, 2] x) => (float[N, 2] y)
      <float[2] "a.weight" = {1, 1}, float[2] "a.bias" = {0, 0}> {
    ["/a/Norm"] first = LayerNormalization(x, "a.weight", "a.bias")
    ["/b/Norm"] second = LayerNormalization(first, "a.weight", "a.bias")
    y = Relu(second)
  })");
  CHECK(trained_weights(model.document) == Words{"a.bias", "a.weight", "b.bias", "b.weight"});
}

TEST_CASE("import: a parameter that is read in two ways stays one tensor") {
  const interop::Imported model = import_from("other", R"(g (float[N, 2] x) => (float[N, 2] y)
      <float[2, 2] w = {1, 2, 3, 4}, int64 row = {1}> {
    product = MatMul(x, w)
    last = Gather(w, row)
    y = Add(product, last)
  })");
  CHECK(read_all(model.weights) == Arrays{{"w", {{2, 2}, std::vector<float>{1, 2, 3, 4}}}});
  CHECK(trained_weights(model.document) == Words{"w"});
}

TEST_CASE("import: what is guessed of a tensor's role is said") {
  const interop::Imported model = import_from("pytorch", R"(g (float[N, 2] x) => (float[N, 2] y)
      <float[2] centre = {1, 2}, float gain = {3}, float[2] "rope.inv_freq" = {4, 5}> {
    centred = Sub(x, centre)
    turned = Mul(centred, "rope.inv_freq")
    y = Mul(turned, gain)
  })");
  CHECK(trained_weights(model.document) == Words{"gain"});
  CHECK_MENTIONS(render(model.warnings), "these will learn: `gain`");
  CHECK_MENTIONS(render(model.warnings), "will not learn: `centre` and `rope.inv_freq`");
}

TEST_CASE("import: a number that sets a size is no parameter") {
  const interop::Imported model =
      import_from("pytorch", R"(g (float[N, 1, 2] x) => (float[N, 1, 4] y)
      <float[3] half = {0.5, 0.5, 1}, float factor = {2}> {
    scales = Mul(half, factor)
    y = Resize(x, , scales)
  })");
  CHECK(trained_weights(model.document).empty());
}

TEST_CASE("import: a random mask, and statistics of a batch, are refused as outputs") {
  CHECK_THROWS_WITH(import_from("other", R"(g (float[2] x) => (bool[2] mask)
      <float p = {0.5}, bool training = {1}> { y, mask = Dropout(x, p, training) })"),
                    doctest::Contains("output 1 in use"));
  CHECK_THROWS_WITH(
      import_from("other", R"(g (float[N, 1] x) => (float[1] mean) <float[1] w = {1}> {
    y, mean, variance = BatchNormalization<training_mode = 1>(x, w, w, w, w)
  })"),
      doctest::Contains("output 1 in use"));
}

constexpr const char* model_with_every_setting = R"({
  "inputs": {"ids": {"shape": ["batch", 3], "dtype": "int32"}},
  "parameters": {"gain": {"shape": []}, "offset": {"shape": [4], "trainable": false}},
  "constants": {"mix": {"value": [[1, 2, 3, 4], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]}},
  "nodes": [
    {"name": "words", "op": "embedding", "num_embeddings": 5, "embedding_dim": 4, "padding_idx": 1},
    {"name": "thinned", "op": "dropout", "p": 0.25},
    {"op": "identity"},
    {"name": "trunk", "op": "linear", "out_features": 4, "trainable": false},
    {"op": "add", "inputs": ["trunk", "words"]},
    {"name": "norm", "op": "batch_norm", "momentum": 0.3},
    {"name": "bare", "op": "batch_norm", "affine": false},
    {"name": "channels", "op": "dropout1d", "p": 0.5},
    {"name": "mixed", "op": "matmul", "inputs": ["channels", "mix"]},
    {"name": "scaled", "op": "mul", "inputs": ["mixed", "gain"]},
    {"name": "moved", "op": "add", "inputs": ["scaled", "offset"]},
    {"name": "attend", "op": "scaled_dot_product_attention", "inputs": ["moved", "moved", "moved"],
     "dropout_p": 0.125},
    {"name": "reader", "op": "gru", "hidden_size": 4},
    {"name": "again", "op": "gru", "hidden_size": 4, "share": "reader"},
    {"name": "head", "op": "linear", "out_features": 5, "bias": false, "share": "words"},
    {"name": "y", "op": "tanh"}
  ]})";

TEST_CASE("import: our own export comes back with all that training needs") {
  const testing::Scratch folder;
  write_file(folder / "model.json", model_with_every_setting);
  Model model = Model::load(folder / "model.json");
  model.export_onnx(folder / "model.onnx");
  const Document again = interop::import_onnx(folder / "model.onnx").document;

  CHECK(trained_weights(again) == trained_weights(load_document(folder / "model.json")));
  CHECK(node_named(again, "words")["padding_idx"] == Json(1));
  CHECK(node_named(again, "thinned")["p"] == Json(0.25));
  CHECK(node_named(again, "trunk")["inputs"].is_null());
  CHECK(to_string(node_named(again, "add_0")["inputs"]) == R"(["trunk", "words"])");
  CHECK(node_named(again, "norm")["momentum"] == Json(0.3));
  CHECK(node_named(again, "channels")["op"] == Json("dropout1d"));
  CHECK(node_named(again, "attend")["dropout_p"] == Json(0.125));
  CHECK(node_named(again, "head")["share"] == Json("words"));
}

TEST_CASE("import: a column whose name starts with a dollar survives a round trip") {
  const Workspace here;
  here.write("sales.csv", "$amount,$$,y\n1,5,2\n2,3,4\n3,4,6\n4,1,8\n");
  here.write("sales.json", R"({
    "inputs": {"x": {"shape": ["batch", 2]}, "y": {"shape": ["batch", 1]}},
    "nodes": [{"name": "fc", "op": "linear", "out_features": 1},
              {"name": "loss", "op": "mse_loss", "inputs": ["fc", "y"]}],
    "train": {"loss": "loss", "epochs": 1},
    "data": {"train": "sales.csv",
             "inputs": {"x": {"columns": ["$$amount", "$$$"]}, "y": {"column": "y"}}}})");
  here.ok({"train", "sales.json", "--out", "run"});
  here.ok({"export", "run", "-o", "sales.onnx"});
  here.ok({"import", "sales.onnx", "--out", "again"});
  for (const std::string run : {"run", "again"})
    here.ok({"predict", run, "--data", "sales.csv", "-o", run + ".safetensors"});
  const Array expected = read_safetensors(here / "run.safetensors").arrays.at("fc");
  CHECK(read_safetensors(here / "again.safetensors").arrays.at("fc") == expected);
}

}  // namespace
}  // namespace dagweft::fixtures
