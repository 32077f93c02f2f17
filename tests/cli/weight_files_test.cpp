// Checkpoints as other tools write them.

#include <sstream>

#include <dagweft/data/array_files.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

std::string safetensors_with(const std::string& name, std::vector<float> values, Sizes shape) {
  std::ostringstream out;
  write_safetensors(out, {{name, Array(std::move(shape), std::move(values))}});
  return out.str();
}

/// `fc` computes `x * weight + bias`, for an `x` of 2.
class OneLayer : public Workspace {
 public:
  OneLayer() {
    write("fc.json", R"({"inputs": {"x": {"shape": ["batch", 1]}},
                         "nodes": [{"name": "fc", "op": "linear", "out_features": 1}]})");
    write("x.safetensors", safetensors_with("x", {2}, {1, 1}));
  }

  static Words command(const std::string& weights) {
    return {"run",    "fc.json",       "--weights", weights,
            "--feed", "x.safetensors", "-o",        "y.safetensors"};
  }
  double result() const { return read_safetensors(*this / "y.safetensors").arrays["fc"].at(0); }
};

TEST_CASE("weights: a sharded checkpoint is read by its index or its folder") {
  const OneLayer here;
  create_directory(here / "hub");
  here.write("hub/a.safetensors", safetensors_with("fc.weight", {3}, {1, 1}));
  here.write("hub/b.safetensors", safetensors_with("fc.bias", {4}, {1}));
  const std::string index = "hub/model.safetensors.index.json";
  const auto put_bias_in = [&](const std::string& shard) {
    here.write(index,
               R"({"weight_map": {"fc.weight": "a.safetensors", "fc.bias": ")" + shard + "\"}}");
  };
  put_bias_in("b.safetensors");
  for (const std::string& weights : Words{index, "hub"}) {
    here.ok(OneLayer::command(weights));
    CHECK(here.result() == 10);
  }
  for (const auto& [shard, complaint] : {std::pair("a.safetensors", "has no array `fc.bias`"),
                                         std::pair("c.safetensors", "c.safetensors"),
                                         std::pair("../x.safetensors", "beside the index")}) {
    put_bias_in(shard);
    CHECK_MENTIONS(here.refusal(OneLayer::command(index)), complaint);
  }
}

TEST_CASE("weights: an array of a type that is not read matters only if the model needs it") {
  const OneLayer here;
  const auto write_with_f8 = [&](const std::string& narrow, const std::string& wide) {
    std::string header = R"({"fc.weight": {"dtype": "U8", "shape": [1, 1], "data_offsets": [0, 1]},
        ")" + wide + R"(": {"dtype": "U8", "shape": [1], "data_offsets": [1, 2]},
        ")" + narrow + R"(": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [2, 3]}})";
    header.resize(256, ' ');
    here.write("w.safetensors", std::string("\0\1\0\0\0\0\0\0", 8) + header + "\3\4\5");
  };
  write_with_f8("cache", "fc.bias");
  CHECK_MENTIONS(here.ok(OneLayer::command("w.safetensors")).err,
                 "warning: unused in `w.safetensors`: `cache`");
  CHECK(here.result() == 10);
  write_with_f8("fc.bias", "cache");
  CHECK_MENTIONS(here.refusal(OneLayer::command("w.safetensors")),
                 "`fc.bias` of w.safetensors has the type F8_E4M3");
}

}  // namespace
}  // namespace dagweft::fixtures
