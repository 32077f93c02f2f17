#include <dagweft/runtime/array_source.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE_FIXTURE(Workspace, "cli: a run resumes with a constant that only a weights file holds") {
  write("model.json", R"({
    "inputs": {"x": {"shape": ["batch", 2]}, "y": {"shape": ["batch", 1]}},
    "constants": {"keep": {"shape": [2], "dtype": "bool"}},
    "nodes": [{"op": "where", "inputs": ["keep", "x", 0]},
              {"name": "fc", "op": "linear", "out_features": 1},
              {"name": "loss", "op": "mse_loss", "inputs": ["fc", "y"]}],
    "train": {"loss": "loss", "epochs": 4, "batch_size": 2},
    "data": {"train": "rows.csv"}})");
  write("rows.csv", "a,b,y\n1,2,3\n0,1,1\n2,2,0\n3,1,2\n");
  write_arrays(*this / "keep.safetensors",
               source_of(Arrays{{"keep", Array({2}, std::vector{true, false})}}), {});
  const auto with_mask = [](const std::string& run, Words more) {
    more.insert(more.end(), {"--weights", "keep.safetensors", "--fresh", "fc"});
    return training(run, more);
  };
  ok(with_mask("whole", {}));
  ok(with_mask("parts", {"--resume", "--set", "train.epochs=2"}));
  ok(training("parts", {"--resume"}));
  CHECK(results("parts") == results("whole"));
  CHECK_MENTIONS(refusal(training("bare", {"--resume"})), "`keep` has no initial values");
}

}  // namespace
}  // namespace dagweft::fixtures
