#include <doctest/doctest.h>

#include <dagweft/ir/model/limits.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/tests/series.hpp>

#include "models.hpp"

namespace dagweft::testing {
namespace {

TEST_CASE("model limits: a long chain, and a long cycle, need no deep stack") {
  const std::string chain = series(50'000, R"({"name": "n@", "op": "relu", "inputs": ["n#"]})");
  const std::string head =
      "\"nodes\": [" + chain + R"(, {"name": "n50000", "op": "relu", "inputs": )";
  CHECK(messages_of(model_with(head + R"(["x"]}], "outputs": ["n0"])")) == "");
  CHECK(messages_of(model_with(head + R"(["n0"]}])")).ends_with("(49988 more) -> `n1` -> `n0`"));
}

TEST_CASE("model limits: blocks that double or nest too often are refused") {
  const auto tower = [](int height, const std::string& nodes) {
    return messages_of(model_with(R"("blocks": {"b0": {"nodes": [{"op": "relu"}]}, )" +
                                  series(height, R"("b#": {"nodes": [)" + nodes + "]}") +
                                  R"(}, "nodes": [{"op": "b)" + std::to_string(height) + "\"}]"));
  };
  CHECK(tower(23, R"({"op": "b@"})") == "");
  CHECK(tower(22, R"({"op": "b@"}, {"op": "b@"})") ==
        "the model expands past the limit of 2000000 nodes");
  CHECK(tower(5000, R"({"op": "b@"})") == "blocks nest past the limit of 24 levels");
}

TEST_CASE("model limits: vars that double or nest too often are refused") {
  const auto with_vars = [](const std::string& vars) {
    return messages_of(model_with(R"("nodes": [{"op": "relu"}], "vars": {"v0": 1, )" + vars + "}"));
  };
  CHECK(
      with_vars(series(25, R"("v#": ["$v@", "$v@"])")).ends_with("over the limit of 10000 values"));
  CHECK(
      with_vars(series(900, R"("w@": "$w#")") + R"(, "w900": 1)").ends_with("limit of 32 levels"));
  CHECK(
      with_vars(R"("v": ")" + std::string(100'000, '(') + "$v0\"").ends_with("limit of 32 levels"));
}

TEST_CASE("model limits: a large node counts for its size") {
  const std::string inputs = series(1000, "\"x\"");
  CHECK(messages_of(model_with(R"("nodes": [{"op": "concat", "repeat": 100000, "inputs": [)" +
                               inputs + "]}]")) ==
        "the model expands past the limit of 2000000 nodes");
}

TEST_CASE("model limits: checking stops after a hundred errors") {
  const Document document = model_with("\"nodes\": [" + series(5000, R"({"op": "op#"})") + "]");
  CHECK(validate(document).diagnostics.size() == max_errors);
}

TEST_CASE("model limits: many warnings are no error, and lose nothing") {
  const Network network = build_network(
      model_with("\"nodes\": [" + series(500, R"({"op": "relu", "inputs": ["x"]})") + "]"));
  CHECK(network.diagnostics.size() == max_errors);
  CHECK(network.parts.size() == 501);
}

void collect_values(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (json.is_list()) {
    for (Json& item : json.list()) collect_values(item, values);
  } else if (json.is_object()) {
    for (Member& member : json.object()) collect_values(member.value, values);
  }
}

TEST_CASE("model limits: a model with any value replaced is built or refused with a place") {
  const Json oddities =
      parse_json({"odd.json", R"([null, true, 0, -1, 2.5, 1e30, 2147483647, "", ":",
      "x", "$width", "$nothing", "pair:7", "relu", "halves", [], [[]], [0], ["loss"], {}, {"op": "add"}])"});
  const Document sound = document_from(to_string(self_contained(model_of_everything()).root));
  auto random = [draws = uint64_t{0}](size_t count) mutable {
    return derive_key(1, draws++) % count;
  };
  for (int trial = 0; trial < 1500; ++trial) {
    Document document = sound;
    std::vector<Json*> values;
    collect_values(document.root, values);
    Json& victim = *values[random(values.size())];
    victim = Json(trial % 3 == 0 ? *values[random(values.size())]
                                 : oddities.list()[random(oddities.list().size())]);
    INFO(to_string(document.root));
    const Network network = validate(document, {.mode = Mode::training});
    REQUIRE((has_errors(network.diagnostics) || !network.graph.outputs.empty()));
    REQUIRE(std::ranges::all_of(network.diagnostics,
                                [](const Diagnostic& found) { return bool(found.span); }));
  }
}

}  // namespace
}  // namespace dagweft::testing
