#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/format.h>

#include <dagweft/draw/graphviz.hpp>
#include <dagweft/draw/views.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft {
namespace {

using Names = std::set<std::string>;
using Texts = std::vector<std::string>;
using ArrowKind = Diagram::Arrow::Kind;

Network network_to_draw(const std::string& members) {
  const std::string model =
      R"({"version": 1, "inputs": {"x": {"shape": ["batch", 4]}}, )" + members + "}";
  return validate({parse_json({"model.json", model})});
}

Names drawn_boxes(const Diagram& diagram) {
  Names ids;
  for (const Diagram::Box& box : diagram.boxes) ids.insert(box.id);
  return ids;
}

Names drawn_arrows(const Diagram& diagram, ArrowKind kind, bool only_faulty = false) {
  Names arrows;
  for (const Diagram::Arrow& arrow : diagram.arrows) {
    if (arrow.kind != kind || (only_faulty && !arrow.faulty)) continue;
    arrows.insert(diagram.boxes[arrow.from].id + ">" + diagram.boxes[arrow.to].id);
  }
  return arrows;
}

bool drawing_has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

const Diagram::Box& drawn_box(const Diagram& diagram, const std::string& id) {
  const auto box = std::ranges::find(diagram.boxes, id, &Diagram::Box::id);
  REQUIRE(box != diagram.boxes.end());
  return *box;
}

std::vector<Texts> drawn_rows(const Diagram& diagram, const std::string& id) {
  std::vector<Texts> rows;
  for (const Diagram::Row& row : drawn_box(diagram, id).rows) rows.push_back(row.cells);
  return rows;
}

std::string plain_name(int unit, const char* word) { return word + std::to_string(unit); }

/// Units of three nodes, whose names are made by `name(unit, word)`.
Network flat_network(int units, const std::function<std::string(int, const char*)>& name,
                     int last_width = 4) {
  std::string nodes;
  std::string input = "x";
  for (int unit = 0; unit < units; ++unit) {
    nodes += fmt::format(R"({}{{"name": "{}", "op": "linear", "out_features": {}}},
                              {{"name": "{}", "op": "mean", "dim": 1, "keepdim": true}},
                              {{"name": "{}", "op": "add", "inputs": ["{}", "{}"]}})",
                         unit > 0 ? "," : "", name(unit, "fc"), unit + 1 < units ? 4 : last_width,
                         name(unit, "mean"), name(unit, "sum"), name(unit, "mean"), input);
    input = name(unit, "sum");
  }
  return network_to_draw(R"("nodes": [)" + nodes + "]");
}

constexpr const char* repeated_residual = R"(
  "blocks": {"residual": {"inputs": ["in"], "nodes": [{"name": "fc", "op": "linear", "out_features": 4},
                                                     {"name": "sum", "op": "add", "inputs": ["fc", "in"]}]}},
  "nodes": [{"name": "r", "op": "residual", "repeat": 3}, {"name": "loss", "op": "mean"}],
  "outputs": ["r"], "train": {"loss": "loss"})";

TEST_CASE("draw: a repeat shows one copy and its count, until a depth or a focus opens it") {
  const Network network = network_to_draw(repeated_residual);
  const Diagram folded = model_diagram(network);
  CHECK(drawn_arrows(folded, ArrowKind::data) ==
        Names{"x>r.0.fc", "x>r.0.sum", "r.0.fc>r.0.sum", "r.0.sum>loss", "r.0.sum>output:r"});
  CHECK(folded.groups.at(0).lines == Texts{"residual", "60 parameters"});
  CHECK(drawing_has(to_dot(folded), "r × 3"));
  CHECK(drawing_has(to_dot(folded), "[batch, 4]"));
  CHECK(drawn_boxes(model_diagram(network, {.depth = 0})) == Names{"x", "r", "loss", "output:r"});
  CHECK(drawn_arrows(model_diagram(network, {.depth = 1}), ArrowKind::data)
            .contains("r.1.sum>r.2.fc"));
  CHECK(drawn_boxes(model_diagram(network, {.depth = 0, .focus = "r.1"})) ==
        Names{"x", "r.0", "r.1.fc", "r.1.sum", "r.2", "loss", "output:r"});
  CHECK_THROWS_AS(model_diagram(network, {.focus = "r.7"}), Error);
}

TEST_CASE("draw: 500 repeats of a ten-node block are under 50 boxes") {
  std::string nodes = R"({"op": "relu"})";
  for (int count = 1; count < 10; ++count) nodes += R"(, {"op": "tanh"})";
  const Network network = network_to_draw(R"("blocks": {"b": {"inputs": ["in"], "nodes": [)" +
                                          nodes + R"(]}}, "nodes": [{"op": "b", "repeat": 500}])");
  CHECK(model_diagram(network).boxes.size() == 12);
  CHECK(model_diagram(network, {.depth = 1}).boxes.size() == 5002);
}

TEST_CASE("draw: names show as typed") {
  const std::string members = R"(
    "name": "a\"b\\",
    "blocks": {"b": {"inputs": ["in"], "nodes": [{"op": "relu"}]}},
    "nodes": [{"name": "a-b", "op": "b"}, {"name": "a_b", "op": "b"}, {"name": "graph", "op": "relu"},
              {"name": "say \"hi\"", "op": "relu"}, {"name": "back\\Nslash\\", "op": "relu"},
              {"name": "</script>&amp;&", "op": "relu"}, {"name": "{a|b}", "op": "relu"}, {"name": "]", "op": "relu"},
              {"name": "]]>[a]]\n]&]", "op": "relu"},
              {"name": "two\nlines\u0001", "op": "relu"}, {"name": "größe 滑", "op": "relu"}])";
  const std::string dot = to_dot(model_diagram(network_to_draw(members)));
  CHECK(dot == to_dot(model_diagram(network_to_draw(members))));
  const std::string svg = render_dot(dot, PictureFormat::svg);
  for (const std::string shown : {"a&#45;b", "a_b", "graph", "say &quot;hi&quot;", "back\\Nslash\\",
                                  "&lt;/script&gt;&amp;amp;&amp;", "{a|b}", "]", "]]&gt;[a]]",
                                  "]&amp;]", "two", "lines␁", "größe 滑"}) {
    INFO(shown);
    CHECK(drawing_has(svg, ">" + shown + "</text>"));
  }
  CHECK(!drawing_has(svg, "</script>"));
}

TEST_CASE("draw: Graphviz renders PNG and PDF, and its failure is an error") {
  const std::string dot = to_dot(model_diagram(network_to_draw(repeated_residual)));
  CHECK(render_dot(dot, PictureFormat::png).starts_with("\x89PNG"));
  CHECK(render_dot(dot, PictureFormat::pdf).starts_with("%PDF"));
  CHECK_THROWS_AS(render_dot("digraph {", PictureFormat::svg), Error);
}

TEST_CASE("draw: control edges, shared weights and frozen parts are visible") {
  const Diagram diagram = model_diagram(network_to_draw(R"("nodes": [
      {"name": "a", "op": "linear", "out_features": 4, "trainable": false},
      {"name": "b", "op": "linear", "out_features": 4, "share": "a"},
      {"name": "c", "op": "mul", "inputs": ["x", 0.5], "after": ["a"]}, {"op": "add", "inputs": ["b", "c"]}])"));
  CHECK(drawn_arrows(diagram, ArrowKind::sharing) == Names{"a>b"});
  CHECK(drawn_arrows(diagram, ArrowKind::control) == Names{"a>c"});
  CHECK(diagram.boxes[1].frozen);
  CHECK(diagram.boxes[1].lines == Texts{"out_features=4", "20 parameters, frozen"});
  CHECK(drawing_has(to_dot(diagram), "=0.5"));
}

TEST_CASE("draw: a cycle is red, and what follows it is not") {
  const Diagram diagram = model_diagram(network_to_draw(R"("nodes": [
      {"name": "a", "op": "add", "inputs": ["x", "c"]}, {"name": "b", "op": "relu"},
      {"name": "c", "op": "relu"}, {"name": "d", "op": "relu"}])"));
  Names red = drawn_arrows(diagram, ArrowKind::data, true);
  red.merge(drawn_arrows(diagram, ArrowKind::loop, true));
  CHECK(red == Names{"a>b", "b>c", "c>a"});
  CHECK(drawing_has(diagram.boxes.back().title, "cycle"));
}

TEST_CASE("draw: a mismatch is red and has its message, however deep it lies") {
  const Network network = network_to_draw(R"(
    "blocks": {"b": {"inputs": ["in"], "nodes": [{"name": "fc", "op": "linear", "out_features": 5},
                                                 {"name": "sum", "op": "add", "inputs": ["fc", "in"]}]}},
    "nodes": [{"name": "r", "op": "b", "repeat": 90}])");
  const Diagram diagram = model_diagram(network);
  CHECK(drawn_arrows(diagram, ArrowKind::data, true) == Names{"x>r.0.sum", "r.0.fc>r.0.sum"});
  CHECK(drawing_has(render_dot(to_dot(diagram), PictureFormat::svg), "cannot combine"));
}

TEST_CASE("draw: every broken model of the validator's tests is drawn, with its messages") {
  std::vector<std::string> graphs;
  for (const auto& file :
       std::filesystem::directory_iterator(paths::checkout() + "/tests/ir/model/broken")) {
    if (file.path().extension() != ".json") continue;
    CAPTURE(file.path());
    Network network;
    try {
      network = validate(load_document(file.path()));
    } catch (const Error&) {
      continue;  // It is not even JSON.
    }
    const Diagram diagram = model_diagram(network);
    CHECK(std::ranges::count(diagram.boxes, Diagram::Look::message, &Diagram::Box::look) ==
          std::ranges::count(network.diagnostics, Severity::error, &Diagnostic::severity));
    graphs.push_back(to_dot(diagram));
  }
  CHECK(graphs.size() > 50);
  const std::vector<std::string> pictures = render_svg_elements(graphs);
  CHECK(pictures.size() == graphs.size());
  CHECK(std::ranges::count(pictures.back(), '<') ==
        std::ranges::count(render_svg_elements({graphs.back()})[0], '<'));
}

TEST_CASE("draw: a tensor enters a frame once, and has its shape once") {
  const std::string dot = to_dot(model_diagram(network_to_draw(repeated_residual)));
  CHECK(drawing_has(dot, R"("x" -> "gate 1:r" [label=)"));
  CHECK(drawing_has(dot, R"("gate 1:r" -> "r.0.fc" [weight)"));
  CHECK(drawing_has(dot, R"("gate 1:r" -> "r.0.sum";)"));
}

TEST_CASE("draw: a flat model folds by its names, and equal numbered groups as a repeat") {
  const auto slashed = [](int unit, const char* word) {
    return fmt::format("/net/layer.{}/{}", unit, word);
  };
  const Diagram equal = model_diagram(flat_network(30, slashed));
  REQUIRE(equal.groups.size() == 1);
  CHECK(equal.groups[0].title == "/net/layer");
  CHECK(equal.groups[0].copies == 30);
  CHECK(drawn_box(equal, "/net/layer.0/fc").title == "fc");

  const Network unequal = flat_network(30, slashed, 5);
  CHECK(model_diagram(unequal).boxes.size() == 32);
  CHECK(drawn_box(model_diagram(unequal), "group 1:/net/layer.29").lines ==
        Texts{"linear, mean, add", "25 parameters"});
  CHECK(drawn_boxes(model_diagram(unequal, {.focus = "/net/layer.7"})).contains("/net/layer.7/fc"));
}

TEST_CASE("draw: a long level is cut into sections where one tensor crosses") {
  const Network network = flat_network(200, plain_name);
  const Diagram diagram = model_diagram(network);
  CHECK(diagram.boxes.size() < 30);
  for (const Diagram::Box& box : diagram.boxes) {
    if (box.look == Diagram::Look::block) CHECK(box.title.starts_with("fc"));
  }
  CHECK(drawn_boxes(model_diagram(network, {.focus = "mean150"})).contains("mean150"));
  CHECK(model_diagram(network, {.depth = 0}).boxes.size() == 602);
}

TEST_CASE("draw: edges are straight lines only in a dense web") {
  std::string nodes = R"({"name": "n0", "op": "relu"})";
  std::string earlier = R"("x")";
  for (int node = 1; node < 30; ++node) {
    earlier += fmt::format(R"(, "n{}")", node - 1);
    nodes += fmt::format(R"(, {{"name": "c{0}", "op": "concat", "dim": 1, "inputs": [{1}]}},
                              {{"name": "n{0}", "op": "linear", "out_features": 4}})",
                         node, earlier);
  }
  CHECK(drawing_has(to_dot(model_diagram(network_to_draw(R"("nodes": [)" + nodes + "]"))),
                    "splines=line"));
  CHECK(!drawing_has(to_dot(model_diagram(flat_network(200, plain_name), {.depth = 0})),
                     "splines=line"));
}

TEST_CASE("draw: a long name is broken into lines, and loses nothing") {
  const std::string name =
      "bert/encoder/layer_11/attention/output/" + std::string(50, 'x') + "滑滑滑";
  std::string title =
      model_diagram(network_to_draw(R"("nodes": [{"op": "relu", "name": ")" + name + "\"}]"))
          .boxes[1]
          .title;
  CHECK(title.starts_with("bert/encoder/layer_11/attention/\n"));
  CHECK(std::erase(title, '\n') == 2);
  CHECK(title == name);
}

TEST_CASE("draw: gradients reach what is trained, and no further") {
  const Network network = network_to_draw(R"("nodes": [
      {"name": "fixed", "op": "linear", "out_features": 4, "trainable": false},
      {"name": "fc", "op": "linear", "out_features": 4, "bias": false}, {"name": "held", "op": "detach"},
      {"name": "product", "op": "mul", "inputs": ["fc", "held"]}, {"name": "loss", "op": "sum"}],
    "train": {"loss": "loss", "optimizer": "adam"})");
  const Graph step = training_step(network.graph, *network.loss, {}, network.train,
                                   [](const Graph&, const Node&) { return true; });
  const Diagram diagram = model_diagram(network, {}, training_overlay(network, step));
  CHECK(drawn_arrows(diagram, ArrowKind::gradient) == Names{"fc>product", "product>loss"});
  CHECK(drawn_rows(diagram, "fc") ==
        std::vector<Texts>{{"backward", "dense_weight_grad"}, {"update", "adam"}});
  CHECK(drawn_rows(diagram, "fixed").empty());
}

TEST_CASE(
    "draw: kernels and their times go to their nodes, and a repeat's first copy has the time of "
    "all") {
  const Network network = network_to_draw(repeated_residual);
  const auto from = [](const std::string& path) {
    return Provenance{std::make_shared<Origin>(path)};
  };
  std::vector<DrawnKernel> kernels = {{"reorder", "jit", {from("loss")}, "ba → ab", 1e-3},
                                      {"input", "feed", {{}}, "", 1e-3}};
  for (const std::string copy : {"r.0", "r.1", "r.2"}) {
    kernels.push_back({"dense+add", "brg", {from(copy + ".fc"), from(copy + ".sum")}, "ab", 2e-3});
  }
  Overlay overlay = fused_overlay(network, kernels);
  add_times(overlay, network, kernels);
  const Diagram diagram = model_diagram(network, {}, overlay);
  CHECK(drawn_rows(diagram, "r.0.fc") == std::vector<Texts>{{"forward", "dense+add", "brg", "ab"}});
  CHECK(drawn_rows(diagram, "r.0.sum").at(0).at(1) == "fused with fc");
  CHECK(drawn_rows(diagram, "loss") ==
        std::vector<Texts>{{"forward", "reorder", "jit", "ba → ab"}});
  CHECK(drawn_arrows(diagram, ArrowKind::fused) == Names{"r.0.fc>r.0.sum"});
  CHECK(drawn_box(diagram, "r.0.fc").lines.back() == "6 ms · 75.0%");
  CHECK(drawn_box(diagram, "loss").heat.value() == doctest::Approx(1.0 / 6));
  CHECK(drawn_rows(model_diagram(network, {.depth = 0}, overlay), "r") ==
        std::vector<Texts>{{"forward", "dense × 3"}});
}

TEST_CASE("draw: a page lays out equal blocks once, and keeps names as text") {
  const std::string page = model_page(
      network_to_draw(R"("name": "</title></script><!--",)" + std::string(repeated_residual)));
  const auto count = [&](const std::string& part) {
    int found = 0;
    for (size_t at = page.find(part); at != std::string::npos; at = page.find(part, at + 1))
      ++found;
    return found;
  };
  CHECK(count("</svg>") == 3);  // The model, the repeat, and one for its copies.
  CHECK(count("</script>") == 2);
  CHECK(!drawing_has(page, "</title></script>"));
}

}  // namespace
}  // namespace dagweft
