#include <doctest/doctest.h>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/draw/difference.hpp>
#include <dagweft/draw/views.hpp>

namespace dagweft {
namespace {

Network version_with(const std::string& nodes, const std::string& more = "") {
  return build_network({parse_json({"model.json", fmt::format(R"({{
    "vars": {{"n": 2}},
    "inputs": {{"x": {{"shape": ["batch", 4]}}}},
    "blocks": {{"unit": {{"vars": {{"act": "relu"}},
      "nodes": [{{"name": "fc", "op": "linear", "out_features": 4}}, {{"name": "act", "op": "$act"}}]}}}},
    "nodes": [{}]{}}})",
                                                              nodes, more)})});
}

std::string difference_of(const std::string& before, const std::string& after) {
  const std::string end = R"(, {"name": "y", "op": "identity"})";
  return to_text(compare_models(version_with(before + end), version_with(after + end)));
}

TEST_CASE("diff: spelling, defaults, vars and blocks make no difference") {
  CHECK(difference_of(R"({"name": "u", "op": "unit", "repeat": 1})",
                      R"({"out_features": "2 * $n", "bias": true, "op": "linear", "name": "u.0.fc"},
                         {"name": "u.0.act", "op": "relu", "inputs": ["u.0.fc"]})") == "");
}

TEST_CASE("diff: an inserted node does not disturb those whose default names shift") {
  CHECK(difference_of(
            R"({"op": "relu"}, {"name": "a", "op": "tanh"}, {"op": "relu"})",
            R"({"op": "relu"}, {"op": "relu"}, {"name": "a", "op": "tanh"}, {"op": "relu"})") ==
        "+ relu_1 (relu)\n~ a (tanh)\n    inputs: relu_0 → relu_1\n");
}

TEST_CASE("diff: a new name, a removal, and a width with the weights that follow from it") {
  CHECK(difference_of(R"({"name": "a", "op": "linear", "out_features": 8, "bias": false},
                         {"name": "drop", "op": "dropout", "p": 0.25},
                         {"name": "b", "op": "linear", "out_features": 2, "bias": false})",
                      R"({"name": "a", "op": "linear", "out_features": 3, "bias": false},
                         {"name": "head", "op": "linear", "out_features": 2, "bias": false})") ==
        R"(~ a (linear)
    out_features: 8 → 3
    shape of weight: [8, 4] → [3, 4]
- drop (dropout)
    p=0.25
~ head (linear)
    name: b → head
    shape of weight: [2, 8] → [2, 3]
    inputs: drop → a
~ parameters: 48 → 18
)");
}

TEST_CASE("diff: a change in each copy of a repeat is listed once, and so is a new copy") {
  CHECK(difference_of(R"({"name": "u", "op": "unit", "repeat": 3})",
                      R"({"name": "u", "op": "unit", "repeat": 4, "act": "tanh"})") ==
        R"(~ u.*.act (tanh), in 3 copies
    op: relu → tanh
+ u.3 (unit)
    act=tanh
~ y (identity)
    inputs: u.2.act → u.3.act
~ parameters: 60 → 80
)");
}

TEST_CASE("diff: a new copy is drawn, and takes no node from after its repeat") {
  const auto version = [](int copies) {
    return version_with(fmt::format(R"({{"name": "u", "op": "unit", "repeat": {}}},
        {{"op": "linear", "out_features": 4}})",
                                    copies));
  };
  const Network before = version(2);
  const Network after = version(3);
  const ModelDifference difference = compare_models(before, after);
  CHECK(to_text(difference) == R"(+ u.2 (unit)
    act=relu
~ linear_0 (linear)
    inputs: u.1.act → u.2.act
~ parameters: 60 → 80
)");
  const Diagram diagram = model_diagram(after, {}, difference_overlay(before, after, difference));
  CHECK(std::ranges::count(diagram.boxes, std::optional(Change::added), &Diagram::Box::change) ==
        2);
}

TEST_CASE("diff: every setting of a node counts") {
  const std::string start = R"({"name": "a", "op": "linear", "out_features": 4},
      {"name": "b", "op": "linear", "out_features": 4)";
  for (const char* setting :
       {R"("trainable": false)", R"("recompute": true)", R"("debug": true)", R"("share": "a")",
        R"("after": ["a"])", R"("inputs": ["x"])", R"("init": {"bias": "zeros"})"}) {
    CAPTURE(setting);
    CHECK(difference_of(start + "}", fmt::format("{}, {}}}", start, setting)).starts_with("~ b "));
  }
}

TEST_CASE("diff: constants and training are compared too") {
  const std::string node = R"({"name": "y", "op": "add", "inputs": ["x", "c"]})";
  const auto version = [&](int last, int epochs) {
    return version_with(node, fmt::format(R"(, "constants": {{"c": {{"value": [1, 2, 3, {}]}}}},
                                             "train": {{"epochs": {}}})",
                                          last, epochs));
  };
  CHECK(to_text(compare_models(version(4, 2), version(5, 3))) ==
        "~ c (constant)\n    other values\n~ train.epochs: 2 → 3\n");
}

TEST_CASE("diff: the picture marks each change, and has what was removed between its neighbours") {
  const Network before = version_with(
      R"({"name": "u", "op": "unit", "repeat": 3}, {"name": "old", "op": "sin"}, {"name": "y", "op": "exp"})");
  const Network after = version_with(R"({"name": "u", "op": "unit", "repeat": 3, "act": "tanh"},
      {"name": "new", "op": "cos"}, {"name": "y", "op": "exp"})");
  const Diagram diagram =
      model_diagram(after, {}, difference_overlay(before, after, compare_models(before, after)));
  std::string boxes;
  for (const Diagram::Box& box : diagram.boxes)
    boxes += fmt::format("{}{},", sign_of(box.change.value_or(Change::same)), box.title);
  CHECK(boxes == " x, fc,~act,+new,~y, output,-old,");
  std::string arrows;
  for (const Diagram::Arrow& arrow : diagram.arrows) {
    if (arrow.kind != Diagram::Arrow::Kind::removed) continue;
    arrows += fmt::format("{}>{},", diagram.boxes[arrow.from].title, diagram.boxes[arrow.to].title);
  }
  CHECK(arrows == "act>old,old>y,");
}

}  // namespace
}  // namespace dagweft
