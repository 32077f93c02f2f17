#include <cmath>

#include <dagweft/runtime/predict/columns.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/npy.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("check: states what the model needs of its named dimensions") {
  const Workspace here;
  here.write("pool.json", R"({"inputs": {"x": {"shape": ["batch", 1, "time"]}},
                              "nodes": [{"name": "pool", "op": "max_pool1d", "kernel_size": 4}]})");
  CHECK(here.ok({"check", "pool.json"}).out == "pool.json: ok\n  `pool` needs time >= 4\n");
  CHECK_MENTIONS(here.ok({"check", "pool.json", "--json"}).out, R"("condition": "time >= 4")");
  CHECK_MENTIONS(here.ok({"summary", "pool.json"}).out, "[batch, 1, time / 4]");
  CHECK_MENTIONS(here.refusal({"check", "pool.json", "--size", "time=3"}),
                 "this needs `time >= 4`, but `time` is 3");
}

TEST_CASE("cli: a wrong call exits 2, and a fault in a file 1") {
  const Workspace here;
  CHECK_MENTIONS(here.refusal({}, 2), "summary");
  CHECK_MENTIONS(here.refusal({"trian"}, 2), "did you mean `train`?");
  CHECK_MENTIONS(here.refusal({"train", "model.json"}, 2), "--out");
  CHECK_MENTIONS(here.refusal({"bench", "model.json", "--threads", "0"}, 2), "--threads");
  CHECK_MENTIONS(here.refusal({"check", "model.json", "--set", "epochs"}, 2), "KEY=VALUE");
  CHECK_MENTIONS(here.refusal({"ops", "conv2"}, 2), "conv2d");
  CHECK_MENTIONS(here.refusal({"check", "absent.json"}), "absent.json");
  CHECK_MENTIONS(here.refusal({"eval", "model.json"}), "needs a run");
  CHECK_MENTIONS(here.refusal(training("run", {"--set", "data.train=absent.csv"})), "absent.csv");
  CHECK_FALSE(exists(here / "run"));
  CHECK_MENTIONS(here.ok({"train", "--help"}).out, "--resume");
  CHECK_MENTIONS(here.ok({"ops", "conv2d"}).out, "kernel_size");
}

TEST_CASE("cli: a slip is answered with what was probably meant") {
  const Workspace here;
  CHECK_MENTIONS(here.refusal({"predict", "run", "--dta", "x"}, 2), "did you mean `--data`?");
  CHECK_MENTIONS(here.refusal({"predict", "run", "x.csv"}, 2), "`--data x.csv`");
  CHECK_MENTIONS(here.refusal({"train", "model.json", "--output", "run"}, 2),
                 "did you mean `--out`?");
  CHECK_MENTIONS(here.refusal({"check"}, 2), "`check` needs MODEL");
  CHECK_MENTIONS(here.refusal(training("run", {"--batch-size=3"}), 2), "--set train.batch_size=");
  CHECK_MENTIONS(here.refusal(training("run", {"--set", "lr=1"})), "`train.optimizer.lr`");
  CHECK_MENTIONS(here.refusal(training("run", {"--set", "train.learning_rate=1"})),
                 "`optimizer.lr`");
  CHECK_MENTIONS(here.refusal(training("run", {"--set", "train.loss=null"})),
                 R"({"loss": "loss"})");
  CHECK_MENTIONS(here.refusal({"check", "modle.json"}), "did you mean `model.json`?");
  CHECK_MENTIONS(here.refusal({"check", "pets.csv"}), "dagweft init");
  create_directory(here / "sub");
  CHECK_MENTIONS(here.refusal({"eval", "sub"}), "`sub` is not a run");
  here.write("sub/m.json", here.read("model.json"));
  CHECK_MENTIONS(here.refusal({"train", "sub/m.json", "-o", "run"}),
                 "relative to the model's file");
  CHECK_MENTIONS(here.ok(training("run", {"--set", "nodes.hidden.trainable=false"})).err,
                 "`hidden` is frozen at its initial weights");
}

TEST_CASE("cli: any heading keeps a table straight, and cannot steer the terminal") {
  const Workspace here;
  here.write("t.csv", "身長,\"a\nb\",\"c\x1b[2J\",y\n1.5,2,3,a\n2.5,4,1,b\n3.5,1,2,a\n0.5,3,7,b\n");
  const std::string out = here.ok({"init", "t.csv", "--target", "y", "-o", "t.json"}).out;
  CHECK_MENTIONS(out, "身長   feature");
  CHECK_MENTIONS(out, "\na b    feature");
  CHECK_MENTIONS(out, "\nc\uFFFD[2J  feature");
}

TEST_CASE("cli: check reports every fault, and reads no data") {
  const Workspace here;
  remove(here / "pets.csv");
  CHECK(here.ok({"check", "model.json"}).out == "model.json: ok\n");
  const Outcome broken = here.run({"check", "--set", "nodes.hidden.op=linaer", "--set",
                                   "train.epoch=1", "model.json", "--json"});
  CHECK(broken.code == 1);
  CHECK(broken.json()["ok"] == Json(false));
  CHECK(broken.json()["diagnostics"].list().size() == 2);
  here.write("cut.json", "{\n\"nodes\": [");
  CHECK_MENTIONS(here.refusal({"check", "cut.json"}), "cut.json:2");
  CHECK(here.run({"check", "cut.json", "--json"}).json()["diagnostics"].list().size() == 1);
}

TEST_CASE("cli: summary and bench describe the step") {
  const Workspace here;
  const Json summary = here.ok({"summary", "model.json", "--json", "--threads", "1"}).json();
  CHECK(summary["parameters"].integer() == (2 * 32 + 32) + 2 * 32 + (32 * 2 + 2));
  CHECK(summary["step_flops"].number() > 2 * summary["flops"].number());
  CHECK(summary["memory_mb"].number() > summary["variables_mb"].number());
  CHECK_MENTIONS(here.ok({"summary", "model.json"}).out, "[batch, 32]");

  const Json bench =
      here.ok({"bench", "model.json", "--json", "--profile", "--seconds", "0.02", "--threads", "1"})
          .json();
  for (const char* key : {"step_ms", "compile_ms", "peak_rss_mb"}) CHECK(bench[key].number() > 0);
  CHECK(bench["flops"] == summary["step_flops"]);
  CHECK(bench["threads"].integer() == 1);
  CHECK_MENTIONS(to_string(bench["profile"]), "hidden (grad)");
}

TEST_CASE("cli: a memory limit is met by recomputing, or refused with the figure" *
          doctest::skip(is_sanitized)) {
  const Workspace here;
  here.write("deep.json", R"({
    "inputs": {"x": {"shape": ["batch", 64]}},
    "blocks": {"layer": {"inputs": ["x"], "nodes": [{"op": "linear", "out_features": 64},
                                                    {"op": "batch_norm"}, {"op": "tanh"}]}},
    "nodes": [{"op": "layer", "repeat": 32}, {"name": "loss", "op": "mean"}],
    "train": {"loss": "loss", "batch_size": 65536}})");
  const auto summary = [](const std::string& setting) {
    return Words{"summary", "deep.json", "--json", "--threads", "2", "--set", setting};
  };
  CHECK(here.ok(summary("train.epochs=1")).json()["memory_mb"].number() > 500);
  CHECK(here.ok(summary("train.memory_limit=450MB")).json()["memory_mb"].number() <= 450);
  CHECK_MENTIONS(here.refusal(summary("train.memory_limit=0.05 GB")), "MiB even with recomputing");
  CHECK_MENTIONS(here.refusal(summary("train.memory_limit=lots")), "a size with its unit");
}

TEST_CASE("cli: run writes outputs and gradients at the feed's own size") {
  const Workspace here;
  here.write("line.json", line);
  write_arrays(here / "feed", source_of(line_rows({1, 2, 3}, {0, 0, 0})));
  write_arrays(here / "weights", source_of({{"w", Array({1}, std::vector<float>{2})}}));
  here.ok(
      {"run", "line.json", "--weights", "weights", "--feed", "feed", "-o", "out", "--gradients"});
  check_close(read_safetensors(here / "out").arrays,
              {{"guess", Array({3, 1}, std::vector<float>{2, 4, 6})},
               {"loss", Array({}, std::vector{56.0F / 3})},
               {"grad.w", Array({1}, std::vector{56.0F / 3})}});

  write_arrays(here / "feed", source_of({{"x", Array({2, 1}, std::vector{5, 6})}}));
  here.ok({"run", "line.json", "--feed", "feed", "-o", "out"});
  check_close(read_safetensors(here / "out").arrays,
              {{"guess", Array({2, 1}, std::vector<float>{5, 6})}});
  CHECK_MENTIONS(here.refusal({"run", "line.json", "--feed", "feed", "-o", "out", "--gradients"}),
                 "`y` was not given");
  CHECK_MENTIONS(here.refusal({"run", "model.json", "--feed", "feed", "-o", "out"}),
                 "must be [batch, 2], but is [2, 1]");
}

TEST_CASE("cli: a run that is moved still evaluates, and predicts by name") {
  const Workspace here;
  const Outcome trained = here.ok(training("run"));
  CHECK(trained.err.find_first_of("\r\x1b") == std::string::npos);
  const Records records = parse_json_lines(here.read("run/metrics.jsonl"));
  REQUIRE(records.size() == 6);
  create_directory(here / "far");
  rename(here / "run", here / "far/away");

  const Json evaluation = here.ok({"eval", "far/away", "--json", "--threads", "2"}).json();
  CHECK(evaluation["loss"].number() == doctest::Approx(records.back()["val_loss"].number()));
  CHECK(evaluation["accuracy"].number() == 1);
  CHECK(evaluation["rows"].integer() == 30);

  remove(here / "pets.csv");
  here.write("small.csv", "size,mass,height\nsmall,4000,25\n");
  CHECK(
      here.ok({"eval", "far/away", "--data", "small.csv", "--json"}).json()["accuracy"].number() ==
      1);
  here.write("new.csv", "name,height,mass\n=1+1,25,4000\n\"Rex, Jr\",65,25000\n");
  const Words rows =
      lines_of(here.ok({"predict", "far/away", "--data", "new.csv", "--id", "name"}).out);
  REQUIRE(rows.size() == 3);
  CHECK(rows[0] == "name,size,probability.big,probability.small");
  CHECK(rows[1].starts_with("'=1+1,small,0.0"));
  CHECK(rows[2].starts_with("\"Rex, Jr\",big,0.9"));

  here.ok({"predict", "far/away", "--data", "new.csv", "-o", "logits.npy"});
  here.ok({"predict", "far/away", "--data", "new.csv", "-o", "logits.safetensors"});
  CHECK(read_npy(here / "logits.npy").shape() == Sizes{2, 2});
  CHECK(read_npy(here / "logits.npy") ==
        read_safetensors(here / "logits.safetensors").arrays.at("logits"));
  CHECK_MENTIONS(here.refusal({"predict", "far/away", "--data", "new.csv", "-o", "./new.csv"}),
                 "is an input");
}

TEST_CASE("cli: a regression is trained scaled, and reported in its own units") {
  const Workspace here;
  here.write("model.json", R"({
    "inputs": {"x": {"shape": ["batch", 1]}, "y": {"shape": ["batch", 1]}},
    "nodes": [{"name": "guess", "op": "linear", "out_features": 1},
              {"name": "loss", "op": "mse_loss", "inputs": ["guess", "y"]}],
    "outputs": ["guess"],
    "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.3}, "epochs": 30},
    "data": {"train": "prices.csv", "inputs": {"x": {"columns": ["area"], "standardize": true},
                                               "y": {"column": "price", "standardize": true}}}})");
  here.write("prices.csv", "area,price\n10,11000\n20,21000\n30,31000\n");
  here.write("new.csv", "area,price\n40,41500\n");
  here.ok(training("run"));
  const Words rows = lines_of(here.ok({"predict", "run", "--data", "new.csv"}).out);
  CHECK(rows.at(0) == "price");
  CHECK(std::stod(rows.at(1)) == doctest::Approx(41000));
  const Json evaluation = here.ok({"eval", "run", "--data", "new.csv", "--json"}).json();
  CHECK(evaluation["mae"].number() == doctest::Approx(500).epsilon(1e-3));
  CHECK_MENTIONS(here.refusal({"eval", "run"}), "neither test nor validation");
}

TEST_CASE("predict: text stays text in a spreadsheet, and numbers stay numbers") {
  for (const char* plain : {"big", "-5", "+1.5e3", "a-b", ""}) CHECK(csv_cell(plain) == plain);
  for (const std::string formula : {"=A1", "+A1", "-2+3", "@SUM(A1)", " =A1", "-inf"}) {
    CHECK(csv_cell(formula) == "'" + formula);
  }
  CHECK(csv_cell("a;=b") == "\"a;=b\"");
  CHECK(csv_cell("say \"hi\"\n") == "\"say \"\"hi\"\"\n\"");
}

TEST_CASE("predict: a sequence gets a class at each place, and yes-or-no labels probabilities") {
  const auto table = [](const Overrides& overrides, const Array& scores) {
    LoadedModel loaded = loaded_model_of(line, overrides);
    const Sizes shape(scores.shape().begin() + 1, scores.shape().end());
    const OutputColumns columns =
        columns_of(loaded.network().graph, {}, Predictor(loaded).predictions()[0], shape);
    std::ostringstream text;
    CsvWriter out(text);
    out.add_text(columns.headings.back());
    columns.write(out, scores, 0);
    out.end_row();
    return text.str().substr(0, text.str().size() - 1);
  };
  const auto sequence = [](const std::string& shape, const std::string& dim) {
    return Overrides{"inputs.x.shape=" + shape,
                     R"(inputs.y={"shape": ["batch", 2], "dtype": "int32"})",
                     "nodes.loss.op=cross_entropy", "nodes.loss.dim=" + dim};
  };
  const std::vector<float> scores = {0, 1, 5, 3, 2, 4};
  CHECK(table(sequence(R"(["batch", 2, 3])", "-1"), Array({1, 2, 3}, scores)) == "y.1,2,2");
  CHECK(table(sequence(R"(["batch", 3, 2])", "1"), Array({1, 3, 2}, scores)) == "y.1,1,2");
  const std::string binary = "nodes.loss.op=binary_cross_entropy_with_logits";
  CHECK(table({binary}, Array({1, 1}, std::vector<float>{200})) == "probability.1,1,0,1");
  CHECK(table({binary, R"(inputs.x.shape=["batch", 2])", R"(inputs.y.shape=["batch", 2])"},
              Array({1, 2}, std::vector<float>{0, 200})) == "probability.y.1,0.5,1");
}

TEST_CASE("cli: the code tells a missing column from a bad cell and a bad setting") {
  const Workspace here;
  here.ok(training("run", {"--set", "train.epochs=1"}));
  const auto refusal_of = [&](std::string_view table) {
    here.write("new.csv", table);
    return here.refusal({"predict", "run", "--data", "new.csv"});
  };
  CHECK_MENTIONS(refusal_of("height,age\n1,2\n"), "code: data-mismatch");
  CHECK_MENTIONS(refusal_of("height,mass\n1,2\n3,heavy\n"), "code: data-value");
  CHECK_MENTIONS(here.refusal(training("other", {"--set", "nodes.none.p=1"})), "code: override");
  CHECK_MENTIONS(here.refusal(training("other", {"--set", R"(inputs.x.shape=["batch", 3])"})),
                 "code: data-mismatch");
}

TEST_CASE("cli: `init` says how to pass a table's settings, where those may help") {
  const Workspace here;
  here.write("ragged.csv", "x,y\n1,a\n2,b,c\n3,a\n");
  CHECK_MENTIONS(here.refusal({"init", "ragged.csv", "--target", "y", "-o", "a.json"}),
                 "`init` takes `--set data.table.SETTING=VALUE`");
  here.write("slip.csv", "x,y\n1.5,a\n2.5,b\noops,a\n4.5,b\n5.5,a\n6.5,b\n");
  const std::string slip = here.refusal({"init", "slip.csv", "--target", "y", "-o", "a.json"});
  CHECK_MENTIONS(slip, "`oops` is not a number");
  CHECK_MENTIONS(slip, "`init` takes `--set data.table.SETTING=VALUE`");
  CHECK_MENTIONS(slip, "code: data-value");
  const std::string unknown =
      here.refusal({"init", "pets.csv", "--target", "nothing", "-o", "a.json"});
  CHECK(unknown.find("data.table") == std::string::npos);
}

}  // namespace
}  // namespace dagweft::fixtures
