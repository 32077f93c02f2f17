// A bool is one byte in memory, and an int32 within a kernel.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

/// The width is odd, so that no row of bools starts on a whole word.
Trial trial_with_bools(std::string_view nodes, int64_t width, Mode mode = Mode::training) {
  const std::string model = fmt::format(R"({{
    "inputs": {{"x": {{"shape": ["batch", 3, {0}]}},
               "dense": {{"shape": ["batch", 3, {0}], "dtype": "bool"}},
               "per_row": {{"shape": ["batch", 3, 1], "dtype": "bool"}},
               "per_sample": {{"shape": ["batch", 1, {0}], "dtype": "bool"}},
               "per_column": {{"shape": [{0}], "dtype": "bool"}},
               "single": {{"shape": [1], "dtype": "bool"}},
               "turned": {{"shape": ["batch", {0}, 3], "dtype": "bool"}}}},
    "constants": {{"picks": {{"value": [2, 0, 0, 1], "dtype": "int32"}}}},
    "nodes": [{1}]}})",
                                        width, nodes);
  return {parse_json({"model.json", model}), mode, 5};
}

TEST_CASE("bools: loops read and write them under every kind of broadcast") {
  for (const int64_t width : {7, 333, 2501}) {
    for (const char* mask : {"dense", "per_row", "per_sample", "per_column", "single"}) {
      CAPTURE(width);
      CAPTURE(mask);
      const std::string chosen =
          fmt::format(R"({{"op": "where", "inputs": ["{}", "x", 2]}})", mask);
      check_every_schedule(trial_with_bools(chosen, width), {1, 3});
      const std::string both =
          fmt::format(R"({{"name": "positive", "op": "gt", "inputs": ["x", 0]}},
                         {{"op": "logical_and", "inputs": ["positive", "{}"]}})",
                      mask);
      check_every_schedule(trial_with_bools(both, width, Mode::inference), {2});
    }
  }
}

TEST_CASE("bools: a long loop of nothing but logic is a truth table") {
  const char* nodes = R"({"name": "t", "op": "logical_not", "inputs": ["per_column"]},
      {"name": "u", "op": "reshape", "inputs": ["turned"], "shape": ["batch", 3, -1]},
      {"name": "v", "op": "logical_not", "inputs": ["u"]},
      {"name": "w", "op": "logical_and", "inputs": ["v", "t"]},
      {"op": "logical_or", "inputs": ["w", "dense"]})";
  for (const int64_t width : {333, 2501}) {
    const Trial trial = trial_with_bools(nodes, width, Mode::inference);
    CHECK(uses(trial, {.threads = 2}, "truth table") >= 1);
    check_every_schedule(trial, {1, 3, 16});
  }
}

TEST_CASE("bools: every op that moves elements takes them") {
  for (const char* nodes : {
           R"({"op": "transpose", "inputs": ["dense"], "dim0": 1, "dim1": 2})",
           R"({"op": "transpose", "inputs": ["dense"], "dim0": 0, "dim1": 2})",
           R"({"op": "transpose", "inputs": ["dense"], "dim0": 1, "dim1": 2}, {"op": "flatten"})",
           R"({"name": "t", "op": "transpose", "inputs": ["turned"], "dim0": 1, "dim1": 2},
              {"op": "logical_or", "inputs": ["t", "dense"]})",
           R"({"op": "slice", "inputs": ["dense"], "dim": 2, "start": 1, "step": 2})",
           R"({"op": "concat", "inputs": ["dense", "per_sample", "dense"], "dim": 1})",
           R"({"op": "flip", "inputs": ["dense"], "dims": [1, 2]})",
           R"({"op": "pad", "inputs": ["dense"], "pad": [1, -2, 0, 1], "value": 1})",
           R"({"op": "pad", "inputs": ["dense"], "pad": [2, 0]})",
           R"({"op": "index_select", "inputs": ["dense", "picks"], "dim": 1})",
           R"({"op": "expand", "inputs": ["per_row"], "size": [-1, -1, 9]})",
           R"({"op": "tile", "inputs": ["per_column"], "dims": [2]})",
           R"({"op": "cumsum", "inputs": ["dense"], "dim": 2})",
           R"({"op": "sum", "inputs": ["dense"], "dim": 1})",
       }) {
    CAPTURE(nodes);
    check_every_schedule(trial_with_bools(nodes, 37, Mode::inference), {1, 2});
  }
}

TEST_CASE("bools: a mask takes a byte an element, in the arena and as a variable") {
  constexpr int64_t length = 1 << 16;
  const Network network = build_network({parse_json({"model.json", R"({
    "inputs": {"a": {"shape": [65536], "dtype": "bool"}},
    "constants": {"b": {"shape": [65536], "dtype": "bool"}},
    "nodes": [{"op": "logical_and", "inputs": ["a", "b"]}]})"})});
  const auto backend = make_onednn_backend({.threads = 1});
  const auto program = backend->compile(forward_step(network.graph, network.graph.outputs));
  CHECK(program->output(0).size() == length);
  CHECK(program->report().variable_bytes == length);
  CHECK(program->report().arena_bytes < 3 * length);
}

}  // namespace
}  // namespace dagweft::test
