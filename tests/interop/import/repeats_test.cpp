// An import writes equal layers once, and that changes no weight's name and no result.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include <dagweft/dagweft.hpp>
#include <dagweft/interop/import/import.hpp>
#include <dagweft/tests/interop/import/onnx_text.hpp>

namespace dagweft::fixtures {
namespace {

/// An ONNX graph from `x` and `m` to `y` and the taps, whose values are all [N, 2].
struct LayeredGraph {
  std::vector<std::string> weights;
  std::string nodes;
  std::string taps;
  int values = 0;

  std::string apply(std::string_view op, const std::vector<std::string>& inputs,
                    const std::string& node_name = "") {
    const std::string value = fmt::format("v{}", values++);
    if (!node_name.empty()) nodes += fmt::format(R"(["{}"] )", node_name);
    nodes += fmt::format("{} = {}({})\n", value, op, fmt::join(inputs, ", "));
    return value;
  }

  std::string weight(const std::string& name, bool is_matrix) {
    const double value = 0.1 + 0.01 * static_cast<double>(weights.size());
    weights.push_back(
        is_matrix ? fmt::format(R"(float[2, 2] "{}" = {{{}, 0.5, -0.25, 0.125}})", name, value)
                  : fmt::format(R"(float[2] "{}" = {{{}, -0.5}})", name, value));
    return '"' + name + '"';
  }

  std::string linear(const std::string& path, const std::string& x) {
    return apply("Gemm<transB = 1>", {x, weight(path + ".weight", true)});
  }

  std::string residual(const std::string& path, const std::string& x, const std::string& mask,
                       std::string_view activation = "Tanh") {
    const std::string hidden =
        apply(activation, {linear(path + ".up", apply("Sin", {x}))}, "/" + path + "/act/Op");
    return apply("Add", {linear(path + ".down", apply("Mul", {hidden, mask})), x});
  }

  void tap(const std::string& value) {
    taps += fmt::format(", float[N, 2] tap{}", values);
    nodes += fmt::format("tap{} = Identity({})\n", values, value);
    ++values;
  }

  std::string text(const std::string& result) const {
    return fmt::format(
        "g (float[N, 2] x, float[N, 2] m) => (float[N, 2] y{}) <{}> {{\n{}y = Identity({})\n}}",
        taps, fmt::join(weights, ", "), nodes, result);
  }
};

Arrays results_of_import(const interop::Imported& imported) {
  Model model(imported.document);
  model.set_threads(1);
  model.set_weights(read_all(imported.weights));
  return model.forward({{"x", Array({2, 2}, std::vector<float>{1, -2, 0.5, 3})},
                        {"m", Array({2, 2}, std::vector<float>{0.25, 1, -1, 2})}});
}

std::set<std::string> weights_in_graph(const interop::Imported& imported) {
  const Network network = build_network(imported.document);
  std::set<std::string> names;
  for (const Node* variable : network.graph.nodes_of(OpId::variable))
    names.insert(variable->name());
  return names;
}

/// The model, once it has been compared with the same import without blocks.
Json checked_folding(const std::string& graph) {
  CAPTURE(graph);
  const interop::Imported flat =
      interop::import_onnx_bytes(onnx_file(graph), {.folds_layers = false});
  const interop::Imported folded = interop::import_onnx_bytes(onnx_file(graph));
  REQUIRE(weights_in_graph(folded) == weights_in_graph(flat));
  if (folded.document.root == flat.document.root) return folded.document.root;
  const Arrays expected = results_of_import(flat);
  const Arrays found = results_of_import(folded);
  REQUIRE(found.size() == expected.size());
  for (const auto& [name, array] : expected) {
    for (int64_t index = 0; index < array.size(); ++index)
      REQUIRE(found.at(name).at(index) == doctest::Approx(array.at(index)));
  }
  return folded.document.root;
}

std::vector<std::string> ops_written_in(const Json& scope) {
  std::vector<std::string> ops;
  for (const Json& node : scope["nodes"].list()) ops.push_back(node["op"].text());
  return ops;
}

TEST_CASE("import: a chain of equal layers is a repeat, and what they all read stays outside") {
  LayeredGraph graph;
  std::string x = graph.residual("layers.0", "x", "m", "Relu");
  // As exporters name what they compute once for all layers.
  const std::string mask = graph.apply("Cos", {"m"}, "/layers.1/mask/Cos");
  for (int layer = 1; layer < 6; ++layer)
    x = graph.residual(fmt::format("layers.{}", layer), x, mask);
  const Json model = checked_folding(graph.text(x));
  CHECK(to_string(model["nodes"].list().end()[-2]) ==
        R"({"name": "layers", "op": "layers_block", "inputs": ["add-0", "layers.1.mask"], )"
        R"("repeat": 5, "repeat_from": 1})");
  CHECK(ops_written_in(model["blocks"]["layers_block"]) ==
        std::vector<std::string>{"sin", "linear", "tanh", "mul", "linear", "add"});
}

TEST_CASE("import: layers that alternate, or that each give an output, are a node each") {
  LayeredGraph graph;
  std::string x = "x";
  for (int layer = 0; layer < 6; ++layer)
    graph.tap(x = graph.residual(fmt::format("h.{}", layer), x, "m", layer % 2 ? "Relu" : "Tanh"));
  const Json model = checked_folding(graph.text(x));
  std::vector<std::string> ops = ops_written_in(model);
  std::erase(ops, "identity");
  CHECK(ops == std::vector<std::string>{"h_block", "h_block_1", "h_block", "h_block_1", "h_block",
                                        "h_block_1"});
}

TEST_CASE("import: repeats nest") {
  LayeredGraph graph;
  std::string x = "x";
  // It stays outside, so no node within may get its path.
  const std::string mask = graph.apply("Tanh", {"m"}, "/stages.0/units.1/act/Tanh");
  for (int stage = 0; stage < 2; ++stage) {
    x = graph.linear(fmt::format("stages.{}.entry", stage), x);
    for (int unit = 0; unit < 3; ++unit)
      x = graph.residual(fmt::format("stages.{}.units.{}", stage, unit), x, mask);
  }
  const Json model = checked_folding(graph.text(x));
  CHECK(ops_written_in(model) == std::vector<std::string>{"tanh", "stages_block", "identity"});
  CHECK(ops_written_in(model["blocks"]["stages_block"]) ==
        std::vector<std::string>{"linear", "units_block"});
}

/// Layers of one random design. Each reads the last two values of the one before, and now and then
/// strays: by another op, another input, an output, a misleading name or a gap in the numbers.
std::string random_layers(std::mt19937& random) {
  const uint32_t design = random();
  const uint32_t calm = 10 + random() % 150;
  const auto strays = [&] { return random() % calm == 0; };
  const std::string family = random() % 4 == 0 ? "" : "net.layers.";
  LayeredGraph graph;
  std::vector<std::string> all = {"m", "x"};
  for (uint32_t layer = 0, number = random() % 2, count = 3 + random() % 3; layer < count;
       ++layer) {
    std::mt19937 plan(design);
    const std::string path = family + std::to_string(number += 1 + strays());
    std::vector<std::string> known = {"m", all.end()[-2], all.back()};
    for (int step = 0; step < 7; ++step) {
      const std::string last = known.back();
      std::string other = known[plan() % known.size()];
      if (strays()) other = all[random() % all.size()];
      const std::string own = fmt::format("{}.part{}", path, step);
      const std::string name = strays() ? fmt::format("/{}2/part{}/Op", family, random() % 7) : "";
      const auto kind = (step == 2 ? 0 : plan() % 6) + strays();
      known.push_back(kind == 0   ? graph.linear(own, last)
                      : kind == 1 ? graph.apply("Mul", {last, graph.weight(own, false)}, name)
                      : kind == 2 ? graph.apply("Sin", {last}, name)
                      : kind == 3 ? graph.apply("Sub", {other, last}, name)
                                  : graph.apply("Add", {last, other}, name));
      all.push_back(known.back());
      if (strays()) graph.tap(known.back());
    }
  }
  return graph.text(all.back());
}

TEST_CASE("import: random layers keep their weights' names and their results in blocks") {
  int repeats = 0;
  int separate_uses = 0;
  const char* const longer = std::getenv("DAGWEFT_RANDOM_LAYERS");
  for (int seed = 0; seed < (longer ? std::stoi(longer) : 60); ++seed) {
    std::mt19937 random(seed);
    const Json model = checked_folding(random_layers(random));
    if (!model["blocks"].is_null())
      ++(to_string(model).find("\"repeat\"") == std::string::npos ? separate_uses : repeats);
  }
  CHECK(repeats >= 5);
  CHECK(separate_uses >= 5);
}

}  // namespace
}  // namespace dagweft::fixtures
