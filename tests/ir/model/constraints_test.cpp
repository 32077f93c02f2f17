#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <random>

#include <dagweft/ir/model/condition.hpp>
#include <dagweft/ir/model/requirements.hpp>
#include <dagweft/ir/passes/specialize.hpp>

#include "models.hpp"

namespace dagweft::testing {
namespace {

Document signal_model(const std::string& nodes) {
  return document_from(R"({"inputs": {"x": {"shape": ["batch", 2, "time"]}}, "nodes": [)" + nodes +
                       "]}");
}

std::string output_type(const Network& network) {
  return to_string(network.graph.type(network.graph.outputs.at(0).value));
}

std::string requirements_text(const Document& document) {
  std::vector<std::string> texts;
  for (const Requirement& one : requirements_of(build_network(document))) texts.push_back(one.text);
  return fmt::format("{}", fmt::join(texts, "; "));
}

constexpr const char* halve = R"({"name": "half", "op": "max_pool1d", "kernel_size": 2})";

TEST_CASE("constraints: shapes are formulas of the named dimensions") {
  const auto shape = [](const std::string& nodes) {
    return output_type(build_network(signal_model(nodes)));
  };
  CHECK(shape(R"({"op": "max_pool1d", "kernel_size": 2, "repeat": 2})") == "[batch, 2, time / 4]");
  CHECK(shape(R"({"op": "slice", "dim": 2, "start": -3})") == "[batch, 2, min(time, 3)]");
  CHECK(shape(fmt::format(R"({}, {{"op": "slice", "dim": 2, "start": -1}})", halve)) ==
        "[batch, 2, 1]");
  CHECK(shape(fmt::format(R"({}, {{"op": "flatten"}})", halve)) == "[batch, 2 * (time / 2)]");
}

TEST_CASE("constraints: each is stated once, as a user would write it") {
  CHECK(requirements_text(signal_model(R"({"op": "relu"})")) == "");
  CHECK(requirements_text(signal_model(
            R"({"op": "conv1d", "out_channels": 2, "kernel_size": 3, "repeat": 40})")) ==
        "time >= 81");
  const Document patches = signal_model(R"({"op": "reshape", "shape": ["batch", 2, -1, 5]})");
  CHECK(requirements_text(patches) == "time % 5 == 0");
  CHECK(messages_of(patches) == "");
  const Document skip = signal_model(fmt::format(R"({}, {{"name": "up", "op": "interpolate",
      "scale_factor": 2}}, {{"op": "add", "inputs": ["up", "x"]}})",
                                                 halve));
  CHECK(requirements_text(skip) == "time >= 2; time % 2 == 0");
  CHECK(messages_of(skip) == "");
  CHECK(output_type(build_network(skip)) == "[batch, 2, time]");
}

TEST_CASE("constraints: one that leaves a name a few sizes, or ties two names, is a warning") {
  const auto added_to = [](const std::string& length) {
    return document_from(fmt::format(R"({{
        "inputs": {{"x": {{"shape": ["batch", 2, "time"]}}, "w": {{"shape": [{}]}}}},
        "nodes": [{}, {{"op": "add", "inputs": ["half", "w"]}}]}})",
                                     length, halve));
  };
  CHECK(messages_of(added_to("32")) == "`add` works only if `64 <= time <= 65`");
  CHECK(messages_of(added_to("4000")) == "`add` works only if `8000 <= time <= 8001`");
  CHECK(messages_of(added_to(R"("frames")")) ==
        "`add` ties `frames` and `time` together: it needs `time / 2 == frames`");
  CHECK(!has_errors(validate(added_to("32"), {.sizes = {{"time", 65}}}).diagnostics));
  const Diagnostics refusal = validate(added_to("32"), {.sizes = {{"time", 66}}}).diagnostics;
  REQUIRE(has_errors(refusal));
  CHECK(refusal[0].message == "`add` cannot combine [batch, 2, time / 2] with [32]");
  CHECK(refusal[0].notes.at(0) == "this needs `64 <= time <= 65`, but `time` is 66");
}

TEST_CASE("constraints: a formula that grows without end is refused") {
  const Document growing = document_from(R"({"inputs": {"x": {"shape": ["batch", 2, "time"]}},
      "blocks": {"unit": {"nodes": [{"op": "interpolate", "scale_factor": 3},
                                    {"op": "max_pool1d", "kernel_size": 2},
                                    {"op": "interpolate", "scale_factor": 0.75}]}},
      "nodes": [{"op": "unit", "repeat": 60}]})");
  CHECK(messages_of(growing).find("formula is over the limit") != std::string::npos);
}

/// Each maps [batch, 2, length] to another such shape. `%` stands for a random number from 1 to 4,
/// `@` for the link before, and `#` for a name that this link may use.
constexpr std::string_view links[] = {
    R"("op": "max_pool1d", "kernel_size": %, "stride": %)",
    R"("op": "max_pool1d", "kernel_size": 3, "stride": %, "padding": 1, "ceil_mode": true)",
    R"("op": "max_pool1d", "kernel_size": 2, "padding": 1, "dilation": %)",
    R"("op": "avg_pool1d", "kernel_size": %, "ceil_mode": true)",
    R"("op": "conv1d", "out_channels": 2, "kernel_size": %, "stride": %, "dilation": %)",
    R"("op": "conv_transpose1d", "out_channels": 2, "kernel_size": %, "stride": %, "padding": %)",
    R"("op": "interpolate", "scale_factor": %)",
    R"("op": "interpolate", "scale_factor": 0.75, "mode": "linear")",
    R"("op": "pad", "pad": [%, -%])",
    R"("op": "pad", "pad": [%, %], "mode": "reflect")",
    R"("op": "pad", "pad": [-%, %], "mode": "circular")",
    R"("op": "slice", "dim": 2, "start": %, "step": %)",
    R"("op": "slice", "dim": 2, "start": -1%, "end": -%)",
    R"("op": "slice", "dim": 2, "start": -2%, "end": 2%)",
    R"("op": "narrow", "dim": 2, "start": %, "length": 1%)",
    R"("op": "tile", "dims": [%])",
    R"("op": "concat", "dim": 2, "inputs": [@, "x"])",
    R"("op": "reshape", "shape": ["batch", 2, -1, %]}, {"name": #, "op": "sum", "dim": 3)",
    R"("op": "concat", "dim": 2, "inputs": [@, @]}, {"name": #, "op": "flip", "dims": 2)",
};

std::string random_chain(std::mt19937& random) {
  std::vector<std::string> nodes;
  std::string previous = "\"x\"";
  for (size_t count = 1 + random() % 5; nodes.size() < count;) {
    const std::string_view link = links[random() % std::size(links)];
    const std::string name = fmt::format("\"n{}\"", nodes.size());
    std::string node = link.find('#') == std::string_view::npos ? "{\"name\": " + name + ", " : "{";
    for (const char letter : link) {
      if (letter == '%') {
        node += std::to_string(1 + random() % 4);
      } else if (letter == '@' || letter == '#') {
        node += letter == '@' ? previous : name;
      } else {
        node += letter;
      }
    }
    nodes.push_back(node + "}");
    previous = name;
  }
  return fmt::format("{}", fmt::join(nodes, ", "));
}

/// The same chain on an axis of fixed length, where no formula takes part.
Network with_fixed_length(const std::string& nodes, int64_t length) {
  return validate(document_from(fmt::format(
      R"({{"inputs": {{"x": {{"shape": ["batch", 2, {}]}}}}, "nodes": [{}]}})", length, nodes)));
}

TEST_CASE("constraints: random chains check as they build at any size, with the same shapes") {
  std::mt19937 random(15);
  int accepted = 0;
  int refused = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const std::string nodes = random_chain(random);
    const Document document = signal_model(nodes);
    const Network checked = validate(document);
    const bool is_sound = !has_errors(checked.diagnostics);
    for (int draw = 0; draw < 8; ++draw) {
      const auto time = static_cast<int64_t>(1 + random() % (draw < 4 ? 12 : 200));
      INFO(nodes, " at ", time);
      const Network concrete = with_fixed_length(nodes, time);
      const bool builds = !has_errors(concrete.diagnostics);
      ++(builds ? accepted : refused);
      REQUIRE(has_errors(validate(document, {.sizes = {{"time", time}}}).diagnostics) != builds);
      // Checking may pass over sizes below 4, at which strides hide faults.
      if (!is_sound) REQUIRE((!builds || time < 4));
      if (!is_sound) continue;

      const DimensionSizes sizes = {{"batch", checked.sizes.at("batch")}, {"time", time}};
      const auto holds = [&](const Constraint& one) { return Condition(one).holds_at(sizes); };
      REQUIRE(checked.graph.constraints.assumed.empty());
      REQUIRE(std::ranges::all_of(checked.graph.constraints.met, holds) == builds);
      const std::optional<Graph> specialized = specialize(checked.graph, sizes);
      REQUIRE(specialized.has_value() == builds);
      for (size_t part = 0; builds && part < checked.parts.size(); ++part) {
        const Dim& length = checked.graph.type(checked.parts[part].outputs[0]).shape[2];
        const Dim& actual = concrete.graph.type(concrete.parts[part].outputs[0]).shape[2];
        REQUIRE(length.formula().at(sizes) == actual.size);
        REQUIRE(specialized->type(checked.parts[part].outputs[0]).shape[2].size == actual.size);
      }
    }
  }
  CHECK(accepted > 1000);
  CHECK(refused > 300);
}

}  // namespace
}  // namespace dagweft::testing
