#include <dagweft/runtime/array_source.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE_FIXTURE(Workspace, "lora: a run has its adapter, trains on, and exports it merged") {
  const auto names_in = [&](const std::string& file) {
    std::set<std::string> names;
    for (const ArrayEntry& entry : source_of(*this / file).entries) names.insert(entry.name);
    return names;
  };
  ok(training("base"));
  ok(training("run",
              {"--weights", "base", "--fresh", "logits", "--set", "train.lora.nodes=hidden"}));
  ok({"train", "run", "--out", "next"});
  for (const std::string run : {"run", "next"}) {
    CHECK(names_in(run + "/adapter_model.safetensors") ==
          std::set<std::string>{"base_model.model.hidden.lora_A.weight",
                                "base_model.model.hidden.lora_B.weight",
                                "base_model.model.logits.bias", "base_model.model.logits.weight"});
  }
  ok({"export", "next", "-o", "next.onnx"});
  CHECK(read("next.onnx").find("lora_A") == std::string::npos);
  CHECK_MENTIONS(refusal(training("plain", {"--weights", "next"})), "has the LoRA adapter");

  ok(training("run", {"--overwrite"}));
  CHECK(!exists(*this / "run/adapter_model.safetensors"));
}

}  // namespace
}  // namespace dagweft::fixtures
