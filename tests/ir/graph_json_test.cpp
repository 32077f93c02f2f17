#include <doctest/doctest.h>

#include <cmath>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/graph_json.hpp>
#include <dagweft/ir/ops/window.hpp>
#include <dagweft/ir/passes/specialize.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/tests/paths.hpp>

#include "model/models.hpp"

namespace dagweft::testing {
namespace {

Graph graph_from_text(const std::string& text) {
  return graph_from_json(parse_json({"graph.json", text}));
}

TEST_CASE("graph json: a whole training step comes back the same") {
  std::vector<Document> documents = {model_of_everything()};
  for (const auto& file :
       std::filesystem::directory_iterator(paths::checkout() + "/bench/workloads")) {
    documents.push_back(load_document(file));
  }
  for (const Document& document : documents) {
    const Network network = build_network(document, {.mode = Mode::training});
    CAPTURE(network.name);
    const Graph step = training_step(network.graph, *network.loss, {}, network.train,
                                     [](const Graph&, const Node&) { return true; });
    const std::string text = to_string(to_json(step));
    CHECK(text.find(R"("phase": "backward")") != std::string::npos);
    CHECK((to_string(to_json(graph_from_text(text))) == text));
  }
}

TEST_CASE("graph json: a stored graph keeps what it needs of its named dimensions") {
  const Network network = build_network(document_from(R"({
      "inputs": {"x": {"shape": ["batch", "time"]}},
      "nodes": [{"op": "reshape", "shape": ["batch", -1, 4]}, {"op": "cumprod", "dim": 0}]})"));
  const Graph graph = graph_from_text(to_string(to_json(network.graph)));
  const int64_t batch = network.sizes.at("batch");
  CHECK(specialize(graph, {{"batch", batch}, {"time", 12}}));
  CHECK(!specialize(graph, {{"batch", batch}, {"time", 13}}));
  CHECK(!specialize(graph, {{"batch", batch + 1}, {"time", 12}}));
}

TEST_CASE("graph json: version 1 had another name for the weight gradient of `dense`") {
  const Network network = build_network(
      load_document(paths::checkout() + "/bench/workloads/mlp.json"), {.mode = Mode::training});
  const Json step = to_json(training_step(network.graph, *network.loss, {}, network.train,
                                          [](const Graph&, const Node&) { return true; }));
  Json old = step;
  old.object().set("version", 1);
  for (Json& node : old.object().find("nodes")->value.list()) {
    if (node["op"] == Json("dense_weight_grad")) node.object().set("op", "outer_sum");
  }
  CHECK(old["nodes"] != step["nodes"]);
  CHECK(to_json(graph_from_json(old))["nodes"] == step["nodes"]);
  CHECK(!specialize(graph_from_json(old), {{"batch", 3}}));
}

TEST_CASE("graph json: version 1 listed the taps of each window") {
  const auto stored = [](const std::string& windows) {
    return graph_from_text(R"({"version": 1, "origins": [], "updates": [],
        "outputs": [{"name": "y", "value": 1}], "nodes": [
        {"op": "input", "inputs": [], "outputs": [0], "types": ["[3]"], "phase": "forward",
         "attributes": {"name": "x", "shape": [3], "dtype": "float32"}},
        {"op": "resample", "inputs": [0], "outputs": [1], "types": ["[2]"], "phase": "forward",
         "attributes": {"dim": 0, "shape": [2], "windows": [)" +
                           windows + "]}}]}");
  };
  const Graph graph = graph_from_text(to_string(to_json(stored("[[0, 0.5, 1, 0.5], [2, 0.25]]"))));
  const Windows windows = windows_of(graph.nodes()[1], 0, 3, 2);
  CHECK(windows.at(0).size() == 2);
  CHECK(windows.at(1).at(0).index == 2);
  CHECK(windows.at(1).at(0).weight == 0.25);
  CHECK_THROWS_AS(stored("[[0, 1], [3, 1]]"), Error);
  CHECK_THROWS_AS(stored("[[0, 1]]"), Error);
  CHECK_THROWS_AS(stored(R"({"type": "sliding", "stride": 0})"), Error);
}

TEST_CASE("graph json: a name of which version 1 kept no formula gets its stored size") {
  const Graph graph = graph_from_text(R"json({"version": 1, "origins": [], "updates": [],
      "outputs": [{"name": "y", "value": 2}], "nodes": [
      {"op": "input", "inputs": [], "outputs": [0], "types": ["[batch, time]"], "phase": "forward",
       "attributes": {"name": "x", "shape": ["batch=3", "time=8"], "dtype": "float32"}},
      {"op": "slice", "inputs": [0], "outputs": [1], "types": ["[batch, f(time)]"],
       "phase": "forward", "attributes": {"dim": 1, "start": 2, "end": 8, "step": 1}},
      {"op": "expand", "inputs": [1], "outputs": [2], "types": ["[2*batch, batch, f(time)]"],
       "phase": "forward", "attributes": {"shape": ["2*batch=6", "batch=3", "f(time)=6"]}}]})json");
  CHECK(to_string(graph.type(graph.outputs[0].value)) == "[2 * batch, batch, 6]");
}

TEST_CASE("graph json: pooling and resizing take no more room on a long axis") {
  const auto bytes = [](int64_t samples) {
    const Document document = document_from(R"({
        "inputs": {"x": {"shape": [1, 1, "samples"]}},
        "nodes": [{"op": "max_pool1d", "kernel_size": 2}, {"op": "avg_pool1d", "kernel_size": 3},
                  {"op": "interpolate", "scale_factor": 2, "mode": "linear"},
                  {"op": "pad", "pad": [1, 1], "mode": "reflect"}]})");
    return to_string(to_json(build_network(document, {.sizes = {{"samples", samples}}}).graph))
        .size();
  };
  CHECK(bytes(5'000'000) < bytes(50) + 100);
}

TEST_CASE("graph json: numbers that JSON lacks are kept") {
  Graph graph;
  const Array values({3}, std::vector<float>{0.1F, -INFINITY, 1e-45F});
  graph.outputs = {{"y", (constant(graph, values) + NAN + INFINITY).value}};
  const Graph read = graph_from_text(to_string(to_json(graph)));
  CHECK(*read.nodes()[0].data == values);
  CHECK(std::isnan(attr::Full(*read.nodes_of(OpId::full)[0]).value()));
  CHECK(attr::Full(*read.nodes_of(OpId::full)[1]).value() == INFINITY);
}

TEST_CASE("graph json: damage is an error") {
  Graph graph;
  graph.outputs = {{"y", (-input(graph, "x", {{3}})).value}};
  const std::string text = to_string(to_json(graph));
  for (const auto& [from, to] : {std::pair{"\"neg\"", "\"nag\""},
                                 {"\"inputs\": [0]", "\"inputs\": [1]"},
                                 {"\"[3]\"", "\"[4]\""},
                                 {"\"forward\"", "\"sideways\""},
                                 {"\"updates\": []", "\"updates\": 1"},
                                 {"\"version\": 2", "\"version\": 9"}}) {
    CHECK_THROWS_AS(graph_from_text(std::string(text).replace(text.find(from),
                                                              std::string_view(from).size(), to)),
                    Error);
  }
}

}  // namespace
}  // namespace dagweft::testing
