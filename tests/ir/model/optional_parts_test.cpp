#include <doctest/doctest.h>

#include "models.hpp"

namespace dagweft::testing {
namespace {

Document with_condition(const std::string& condition) {
  return model_with(R"("vars": {"n": 2, "sizes": [5, 7], "p": 0.0}, "nodes": [
      {"name": "a", "op": "linear", "out_features": 3},
      {"name": "b", "op": "linear", "out_features": "$sizes[1]", "if": )" +
                    condition + R"(}, {"name": "last", "op": "relu", "inputs": ["b"]}])");
}

TEST_CASE("model: a node that `if` leaves out stands for its first input") {
  for (const char* holds :
       {"true", "0.1", R"("$n == 2")", R"("$n != 1")", R"("$n < 3")", R"("$n <= 2")", R"("$n > 1")",
        R"("$n >= 2")", R"("$sizes[0] + $n == $sizes[1]")"}) {
    CAPTURE(holds);
    CHECK(type_at(build_network(with_condition(holds)), "last") == "[batch, 7]");
  }
  for (const char* fails : {"false", "0", R"("$p")", R"("$n == 1")", R"("$n != 2")", R"("$n < 2")",
                            R"("$n <= 1")", R"("$n > 2")", R"("$n >= 3")"}) {
    CAPTURE(fails);
    const Network network = build_network(with_condition(fails));
    CHECK(type_at(network, "last") == "[batch, 3]");
    CHECK(variable_names(network) == "a.bias a.weight");
    CHECK(network.diagnostics.empty());
  }
}

TEST_CASE("model: a wrong condition or index is named") {
  CHECK(
      messages_of(with_condition(R"("$n>1")")).starts_with("`if` must be true, false or a number"));
  CHECK(messages_of(with_condition(R"("$sizes[2]")")) == "there is no `sizes[2]`: it has 2 items");
  CHECK(messages_of(with_condition(R"("$n[0]")")).starts_with("there is no `n[0]`: it is"));
  CHECK(messages_of(with_condition(R"("$m > 1")")) == "there is no var `m`");
}

TEST_CASE("model: a cycle through a node that is left out is one error") {
  CHECK(
      messages_of(model_with(R"("nodes": [{"name": "a", "op": "relu", "inputs": ["b"], "if": false},
                                            {"name": "b", "op": "relu"}])"))
          .starts_with("nodes form a cycle"));
}

TEST_CASE("model: a block may have vars of its own named `if` and `repeat_from`") {
  const Network network = build_network(model_with(R"(
      "blocks": {"unit": {"vars": {"if": 1, "repeat_from": 1},
                          "nodes": [{"op": "linear", "out_features": "$if + $repeat_from"}]}},
      "nodes": [{"op": "unit", "if": 0, "repeat_from": 7}])"));
  CHECK(network.graph.type(network.graph.outputs[0].value).shape.back() == 7);
}

TEST_CASE("model: `repeat_from` numbers the copies") {
  CHECK(variable_names(build_network(model_with(R"("nodes": [
      {"name": "fc.0", "op": "linear", "out_features": 2, "bias": false},
      {"name": "fc", "op": "linear", "out_features": 2, "bias": false, "repeat": 2, "repeat_from": 1}])"))) ==
        "fc.0.weight fc.1.weight fc.2.weight");
  CHECK(messages_of(model_with(R"("nodes": [{"op": "relu", "repeat_from": 1}])")) ==
        "`repeat_from` needs `repeat`");
}

Document with_optional_input(const std::string& last_node, const std::string& inputs) {
  return model_with(R"("blocks": {"join": {"inputs": ["a"], "optional_inputs": ["b"], "nodes": [
      {"name": "scaled", "op": "linear", "inputs": ["b"], "out_features": 2, "bias": false},
      {"name": "bent", "op": "relu"}, )" +
                    last_node + R"(]}}, "nodes": [{"name": "use", "op": "join", "inputs": )" +
                    inputs + "}]");
}

TEST_CASE("model: an optional input that is left out takes along what is made of it") {
  const std::string join = R"({"op": "concat", "inputs": ["a", "bent"], "dim": 1})";
  const Network whole = build_network(with_optional_input(join, R"(["x", "x"])"));
  CHECK(type_at(whole, "use") == "[batch, 6]");
  CHECK(variable_names(whole) == "use.scaled.weight");
  const Network partial = build_network(with_optional_input(join, R"(["x"])"));
  CHECK(type_at(partial, "use") == "[batch, 4]");
  CHECK(variable_names(partial).empty());
  CHECK(messages_of(with_optional_input(join, R"(["x", "x", "x"])")) ==
        "`join` takes 1 to 2 inputs (a, b), but has 3");
}

TEST_CASE("model: an optional input cannot be left out where it is needed") {
  const auto fault = [](const char* node) {
    return messages_of(with_optional_input(node, R"(["x"])"));
  };
  CHECK(fault(R"({"op": "concat", "inputs": ["a", "bent", "a"]})") ==
        "`bent` is needed here, but comes from an input that was left out");
  CHECK(fault(R"({"name": "end", "op": "tanh"})") ==
        "`end` is needed here, but comes from an input that was left out");
  CHECK(fault(R"({"op": "add", "inputs": ["a", "bent"]})").ends_with("but has 1"));
}

}  // namespace
}  // namespace dagweft::testing
