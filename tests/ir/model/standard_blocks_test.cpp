// tools/peers/pretrained.py compares what these blocks compute with their makers' code.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/ir/model/block_files.hpp>
#include <dagweft/ir/model/requirements.hpp>

#include "models.hpp"

namespace dagweft::testing {
namespace {

Document using_standard(std::string_view block, std::string_view inputs, std::string_view use) {
  return document_from(fmt::format(
      R"({{"inputs": {{{}}}, "blocks": {{"net": "std:{}"}}, "nodes": [{{"name": "n", "op": "net"{}}}]}})",
      inputs, block, use));
}

int64_t count_parameters(const Network& network) {
  int64_t count = 0;
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    if (variable->attributes["role"] == Json("parameter"))
      count += network.graph.type(variable->outputs[0]).elements();
  }
  return count;
}

TEST_CASE("standard blocks: by default each has as many parameters as its makers'") {
  const std::map<std::string, int64_t> counts = {
      {"resnet", 11'176'512},      {"hf_resnet", 23'508'032}, {"convnext", 27'820'128},
      {"hf_convnext", 27'820'128}, {"vit", 85'798'656},       {"timm_vit", 85'798'656},
      {"dinov2", 85'724'928}};
  for (const auto& [block, count] : counts) {
    CAPTURE(block);
    const Network network =
        build_network(using_standard(block, R"("x": {"shape": ["batch", 3, 224, 224]})", ""));
    CHECK(count_parameters(network) == count);
    CHECK(network.diagnostics.empty());
  }
}

TEST_CASE("standard blocks: those for text hold for any length") {
  const char* inputs = R"("ids": {"shape": ["batch", "time"], "dtype": "int32"},
                          "mask": {"shape": ["batch", "time"], "dtype": "bool"})";
  for (const std::string block : {"bert", "roberta", "distilbert", "gpt2", "llama"}) {
    CAPTURE(block);
    const Network network = build_network(using_standard(
        block, inputs,
        block == "bert" ? R"(, "inputs": ["ids", "mask", 0])" : R"(, "inputs": ["ids", "mask"])"));
    CHECK(type_at(network, "n") ==
          (block == "llama" ? "[batch, time, 4096]" : "[batch, time, 768]"));
    CHECK(requirements_of(network).empty());
    CHECK(network.diagnostics.empty());
    CHECK_FALSE(network.graph.nodes_of(OpId::attention).empty());
  }
}

TEST_CASE("standard blocks: a stored model has them copied in, and they are no files") {
  const Document model = using_standard("resnet", R"("x": {"shape": ["batch", 3, 64, 64]})", "");
  CHECK(block_files(model).empty());
  const Document stored = self_contained(model);
  CHECK(to_string(stored.root).find("std:") == std::string::npos);
  CHECK(variable_names(build_network(stored)) == variable_names(build_network(model)));
}

TEST_CASE("standard blocks: an unknown one is answered with the nearest") {
  const Diagnostics faults =
      validate(using_standard("resnt", R"("x": {"shape": [1]})", "")).diagnostics;
  REQUIRE(faults.size() == 1);
  CHECK(faults[0].message == "the standard library has no `std:resnt`");
  CHECK(faults[0].help == "did you mean `std:resnet`?");
}

}  // namespace
}  // namespace dagweft::testing
