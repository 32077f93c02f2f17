// What the files compute is checked against ONNX Runtime, by tools/onnx/check_export.py and
// check_columns.py.

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("export: C++ writes the file that the command line does") {
  const Workspace here;
  here.ok(training("run"));
  CHECK_MENTIONS(here.ok({"export", "run", "-o", "a.onnx"}).err, "in the form `columns`");
  CHECK(here.ok({"export", "run", "-o", "same.onnx", "--form", "tensors"}).err == "");
  CHECK(here.read("a.onnx") == here.read("same.onnx"));
  CHECK(Model::load(here / "run").export_onnx(here / "b.onnx").empty());
  CHECK(here.read("a.onnx") == here.read("b.onnx"));
  CHECK(here.read("a.onnx").find(R"({"logits": ["big", "small"]})") != std::string::npos);
}

TEST_CASE("export: in the form `columns`, the ports are those of the table and of predict") {
  const Workspace here;
  here.ok(training("run"));
  CHECK(here.ok({"export", "run", "-o", "a.onnx", "--form", "columns"}).err == "");
  Model::load(here / "run").export_onnx(here / "b.onnx", {.form = ExportForm::columns});
  const std::string file = here.read("a.onnx");
  CHECK(file == here.read("b.onnx"));
  CHECK(file.find(R"({"height": "number", "mass": "number"})") != std::string::npos);
  CHECK(file.find("probability.small") != std::string::npos);
  CHECK(file.find("dagweft.preprocessing") == std::string::npos);
  CHECK_MENTIONS(here.refusal({"import", "a.onnx", "--out", "again"}), "raw columns");
}

TEST_CASE("export: an interval adds a regression's bounds, in either form") {
  const Workspace here;
  here.ok(training("classes"));
  CHECK_MENTIONS(here.refusal({"export", "classes", "-o", "a.onnx", "--interval", "0.8"}),
                 "no regression");
  here.ok({"init", "pets.csv", "--target", "mass", "-o", "mass.json"});
  here.ok({"train", "mass.json", "--out", "run", "--folds", "1", "--set", "train.epochs=1"});
  const auto has_bounds = [&](const ExportOptions& options, const char* name) {
    Model::load(here / "run").export_onnx(here / "a.onnx", options);
    return here.read("a.onnx").find(name) != std::string::npos;
  };
  CHECK(has_bounds({.interval = 0.8}, "prediction.upper"));
  CHECK(has_bounds({.form = ExportForm::columns, .interval = 0.8}, "mass.upper"));
  CHECK(!has_bounds({.form = ExportForm::columns}, ".upper"));
}

TEST_CASE("export: what cannot take raw columns is refused, with the cause") {
  const Workspace here;
  Model model;
  model.output(relu(model.input("x", {"batch", 2})));
  CHECK_THROWS_WITH(model.export_onnx(here / "a.onnx", {.form = ExportForm::columns}),
                    doctest::Contains("not trained on a table"));

  here.write("twice.json", R"({
    "inputs": {"x": {"shape": ["batch", 1]}, "code": {"shape": ["batch", 120]},
               "label": {"shape": ["batch"], "dtype": "int32"}},
    "nodes": [{"op": "concat", "inputs": ["x", "code"], "dim": 1},
              {"name": "logits", "op": "linear", "out_features": 2},
              {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]}],
    "outputs": ["logits"], "train": {"loss": "loss", "epochs": 1},
    "data": {"train": "pets.csv",
             "inputs": {"x": {"column": "height"}, "label": {"column": "size"},
                        "code": {"column": "height", "categorical": "height"}}}})");
  here.ok({"train", "twice.json", "--out", "run"});
  CHECK_MENTIONS(here.refusal({"export", "run", "-o", "a.onnx", "--form", "columns"}),
                 "`height` is read as a number and as a category");
  CHECK(!exists(here / "a.onnx"));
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
