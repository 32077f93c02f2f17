// What the files compute is checked against ONNX Runtime, by tools/onnx/check_export.py.

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("export: C++ writes the file that the command line does") {
  const Workspace here;
  here.ok(training("run"));
  CHECK(here.ok({"export", "run", "-o", "a.onnx"}).err == "");
  CHECK(Model::load(here / "run").export_onnx(here / "b.onnx").empty());
  CHECK(here.read("a.onnx") == here.read("b.onnx"));
  CHECK(here.read("a.onnx").find(R"({"logits": ["big", "small"]})") != std::string::npos);
}

TEST_CASE("export: missing weights or fitted scales, and a file of another kind, are refused") {
  const Workspace here;
  here.ok(training("run"));
  CHECK_MENTIONS(here.refusal({"export", "model.json", "-o", "a.onnx"}), "needs a run");
  here.ok({"export", "model.json", "--weights", "run", "-o", "b.onnx"});
  here.ok({"export", "run", "-o", "c.onnx"});
  CHECK(here.read("b.onnx") == here.read("c.onnx"));
  here.write("bare.safetensors", here.read("run/weights.safetensors"));
  CHECK_MENTIONS(
      here.refusal({"export", "model.json", "--weights", "bare.safetensors", "-o", "a.onnx"}),
      "needs the mean and deviation");
  CHECK_MENTIONS(here.refusal({"export", "run", "-o", "run/model.json"}, 2), "must end in .onnx");
  CHECK(!exists(here / "a.onnx"));
}

TEST_CASE("export: a dimension that has to be fixed is named, with the node that fixes it") {
  const testing::Scratch folder;
  Model model;
  const Tensor x = model.input("x", {"batch", 2, "time"});
  model.output(adaptive_avg_pool1d(x, {.output_size = 4}).named("pool"));
  CHECK(render(model.export_onnx(folder / "a.onnx")) ==
        "warning: the file fixes `time` at 64, since the ONNX form of `pool` depends on it\n  = "
        "code: onnx-export\n");
}

}  // namespace
}  // namespace dagweft::fixtures
