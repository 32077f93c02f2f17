// Training on keeps the preprocessing that the weights were trained with.

#include <cstring>
#include <random>

#include <fmt/format.h>

#include <dagweft/api/model.hpp>
#include <dagweft/data/array_files.hpp>
#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

/// Numbers and one-hot towns beside embedded streets and shops, to an amount and a class.
constexpr std::string_view town_model = R"({"version": 1,
  "inputs": {"x": {"shape": ["batch", 6]}, "ids": {"shape": ["batch", 2], "dtype": "int32"},
             "price": {"shape": ["batch", 1]}, "kind": {"shape": ["batch"], "dtype": "int32"}},
  "nodes": [
    {"name": "embed", "op": "embedding", "inputs": ["ids"], "num_embeddings": 16, "embedding_dim": 3},
    {"name": "flat", "op": "flatten", "start_dim": 1},
    {"op": "concat", "inputs": ["flat", "x"], "dim": 1},
    {"name": "hidden", "op": "linear", "out_features": 16},
    {"name": "trunk", "op": "tanh"},
    {"name": "amount", "op": "linear", "out_features": 1},
    {"name": "logits", "op": "linear", "inputs": ["trunk"], "out_features": 3},
    {"name": "first", "op": "mse_loss", "inputs": ["amount", "price"]},
    {"name": "second", "op": "cross_entropy", "inputs": ["logits", "kind"]},
    {"name": "loss", "op": "add", "inputs": ["first", "second"]}],
  "outputs": ["amount", "logits"],
  "train": {"loss": "loss", "epochs": 2, "optimizer": {"type": "adam", "lr": 0.02}},
  "data": {"train": "first.csv", "validation": 0.2, "inputs": {
    "x": {"columns": ["size", "town"], "standardize": true},
    "ids": {"columns": ["street", "shop"]}, "price": {"standardize": true}}}})";

/// Each has its own scales, and its own run of categories out of eight, and of classes.
std::string random_towns(std::mt19937& random, bool has_all_classes) {
  const auto below = [&](unsigned count) { return random() % count; };
  const auto run_of = [&](const char* prefix, unsigned most) {
    const unsigned count = 2 + below(most - 1);
    const unsigned first = below(9 - count);
    return [=] { return fmt::format("{}{}", prefix, first + below(count)); };
  };
  const auto town = run_of("town ", 4);
  const auto street = run_of("street ", 6);
  const auto shop = run_of("shop ", 6);
  const unsigned scale = 1 + below(500);
  const unsigned first_class = has_all_classes ? 0 : below(3);
  const unsigned gaps = below(2);
  const auto cell = [&](const std::string& text) { return below(10) < gaps ? "" : text; };
  std::string table = "size,town,street,shop,price,kind\n";
  for (int row = 0; row < 60; ++row) {
    for (const std::string& text : {fmt::to_string(scale * below(50)), town(), street(), shop()}) {
      table += cell(text) + ",";
    }
    table += fmt::format("{}.5,k{}\n", scale + below(scale), first_class + row % (3 - first_class));
  }
  return table;
}

std::string every_town() {
  std::string table = "size,town,street,shop\n,,,\n";
  for (int row = 0; row < 9; ++row) {
    table += fmt::format("{0},town {1},street {1},shop {2}\n", 70 * row, row, 8 - row);
  }
  return table;
}

struct Towns : Workspace {
  explicit Towns(unsigned seed = 0) : random(seed) {
    write("model.json", town_model);
    write("first.csv", random_towns(random, true));
    write("other.csv", random_towns(random, false));
    write("all.csv", every_town());
  }

  Arrays predictions(const std::string& run) const {
    return Model::load(*this / run).predict_file(*this / "all.csv");
  }
  void check_unmoved(const Arrays& actual, const Arrays& expected) const {
    for (const auto& [name, values] : expected) {
      for (int64_t at = 0; at < values.size(); ++at) {
        CHECK(actual.at(name).at(at) == doctest::Approx(values.at(at)).epsilon(1e-5));
      }
    }
  }

  std::mt19937 random;
};

TEST_CASE("training on: at a rate of 0, on any other data, no prediction moves") {
  int grown = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    INFO("seed ", seed);
    const Towns here(seed);
    Model model = Model::load(here / "model.json");
    model.fit({});
    model.save(here / "run");
    const Arrays expected = here.predictions("run");
    const std::string other = here / "other.csv";
    const Words settings = {"--out", "on",
                            "--set", "data.train=" + other,
                            "--set", "train.optimizer.lr=0",
                            "--set", fmt::format("data.seed={}", seed)};
    const std::vector<Words> commands = {
        {"train", "run"},
        {"train", "model.json", "--weights", "run"},
        {"train", "model.json", "--weights", "run/weights.safetensors"}};
    if (seed % 6 < 3) {
      Words command = commands[seed % 6];
      command.insert(command.end(), settings.begin(), settings.end());
      grown += here.ok(command).err.find("gains the categories") != std::string::npos;
    } else {
      if (seed % 6 != 3) model = Model::load(here / (seed % 6 == 4 ? "run" : "model.json"));
      if (seed % 6 == 5) model.load_weights(here / "run");
      model.set("data.train", other);
      model.set("train.optimizer.lr", 0);
      model.fit({});
      model.save(here / "on");
    }
    here.check_unmoved(here.predictions("on"), expected);
    CHECK(Model::load(here / "on").classes("kind") == Words{"k0", "k1", "k2"});
  }
  CHECK(grown > 6);
}

/// A table of towns, each with its own price.
std::string priced_towns(const std::map<std::string, int>& prices, int rows_each) {
  std::string table = "town,price\n";
  for (int row = 0; row < rows_each; ++row) {
    for (const auto& [town, price] : prices)
      table += fmt::format("{},{}.{}\n", town, price, row % 2);
  }
  return table;
}

double price_in(const Workspace& here, const std::string& run, const std::string& town) {
  here.write("one.csv", "town\n" + town + "\n");
  return Model::load(here / run).predict_file(here / "one.csv").at("prediction").at(0);
}

TEST_CASE("training on: new categories are learnt apart") {
  const Workspace here;
  here.write("a.csv", priced_towns({{"Bath", 0}, {"Lyon", 10}, {"Oslo", 20}}, 40));
  here.write("b.csv", priced_towns({{"Lyon", 10}, {"Oslo", 20}, {"Rome", 30}, {"Riga", 5}}, 40));
  here.ok({"init", "a.csv", "--target", "price", "--task", "regression", "-o", "towns.json"});
  here.ok({"train", "towns.json", "--out", "a"});
  here.ok({"train", "a", "--out", "b", "--set", "data.train=" + (here / "b.csv").string()});
  CHECK(std::abs(price_in(here, "a", "Rome") - 10) < 2);
  CHECK(std::abs(price_in(here, "b", "Rome") - 30) < 1);
  CHECK(std::abs(price_in(here, "b", "Riga") - 5) < 1);
}

TEST_CASE("training: an embedded category that it never saw gets about the mean") {
  const Workspace here;
  std::map<std::string, int> prices;
  for (int town = 0; town < 120; ++town) prices[fmt::format("t{}", town)] = town % 7;
  here.write("a.csv", priced_towns(prices, 10));
  here.ok({"init", "a.csv", "--target", "price", "--task", "regression", "-o", "towns.json"});
  for (const std::string seed : {"1", "2", "3"}) {
    here.ok({"train", "towns.json", "--out", seed, "--set", "train.seed=" + seed, "--set",
             "train.epochs=20"});
    CHECK(std::abs(price_in(here, seed, "unheard of") - 3) < 0.5);
    CHECK(std::abs(price_in(here, seed, "t6") - 6) < 0.5);
  }
}

TEST_CASE_FIXTURE(Towns, "training on: only a fresh layer frees its input from what was fitted") {
  ok(training("run"));
  std::string table = read("first.csv");
  write("new.csv", table.replace(table.rfind(",k2"), 3, ",k0\n1,town 1,street 1,shop 1,1,z"));
  const Words on = {"--weights", "run", "--set", "data.train=new.csv"};
  CHECK_MENTIONS(refusal(training("on", on)), "no output for `z`");

  Words wider = on;
  wider.insert(wider.end(), {"--set", "nodes.logits.out_features=4", "--fresh", "logits"});
  ok(training("on", wider));
  CHECK(Model::load(*this / "on").classes("kind") == Words{"k0", "k1", "k2", "z"});
  const auto fitted = [&](const std::string& run, const char* input) {
    return parse_json({"run.json", read(run + "/run.json")})["preprocessing"]["inputs"][input];
  };
  CHECK(fitted("on", "price") == fitted("run", "price"));

  const Words other_column = {"--weights", "run", "--set",
                              R"(data.inputs.x.columns=["size", "shop"])"};
  CHECK_MENTIONS(refusal(training("two", other_column)), "--fresh");
  ok(training("three", {"--weights", "run", "--fresh", "hidden", "--set", "data.seed=1"}));
  CHECK(fitted("three", "x")["mean"] != fitted("run", "x")["mean"]);
  CHECK(fitted("three", "ids") == fitted("run", "ids"));
}

TEST_CASE("training on: images keep their scale and their classes' places") {
  const Workspace here;
  const auto add = [&](const std::string& folder, const char* picture) {
    create_directories(here / folder);
    for (const char* name : {"/a.png", "/b.png", "/c.png", "/d.png"}) {
      here.write(folder + name, read_file(paths::checkout() + "/tests/data/files/" + picture));
    }
  };
  for (const char* folder : {"first/ant", "first/bee", "first/cat"}) add(folder, "grey.png");
  for (const char* folder : {"other/bee", "other/cat"}) add(folder, "faint.png");
  here.ok({"init", "first", "-o", "pets.json"});
  here.ok({"train", "pets.json", "--out", "run", "--set", "train.epochs=1", "--set",
           "data.inputs.label.classes=null"});
  here.ok({"train", "run", "--out", "on", "--set", "data.train=" + (here / "other").string()});
  const auto fitted = [&](const std::string& run) {
    return parse_json({"run.json", here.read(run + "/run.json")})["preprocessing"]["inputs"];
  };
  CHECK(fitted("on")["image"] == fitted("run")["image"]);
  CHECK(fitted("on")["label"]["classes"] == Json(Words{"ant", "bee", "cat"}));
  CHECK(fitted("on")["label"]["class_counts"].list()[0] == Json(0));
}

constexpr std::string_view clock_model = R"({"version": 1,
  "inputs": {"x": {"shape": ["batch", 1]}, "y": {"shape": ["batch", 1]}},
  "nodes": [{"name": "out", "op": "linear", "inputs": ["x"], "out_features": 1},
            {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]}],
  "outputs": ["out"], "train": {"loss": "loss", "epochs": 60, "optimizer": {"type": "sgd", "lr": 0.1}},
  "data": {"train": "t.csv", "inputs": {"x": {"standardize": true}, "y": {"standardize": true}}}})";

TEST_CASE("large numbers: they keep their detail from the data to each form of prediction") {
  const Workspace here;
  here.write("model.json", clock_model);
  std::vector<double> x;
  std::vector<double> y;
  std::string table = "x,y\n";
  for (int row = 0; row < 100; ++row) {
    table += fmt::format("{},{}\n", x.emplace_back(1.7e9 + 3 * row),
                         y.emplace_back(1.7e9 + 300 - 2.5 * row));
  }
  here.write("t.csv", table);
  here.ok(training("run"));
  for (const char* file : {"p.csv", "p.npy"})
    here.ok({"predict", "run", "--data", "t.csv", "-o", file});
  const DataTable printed = read_table(here / "p.csv", {.all_columns = true});
  const std::string npy = here.read("p.npy");
  std::vector<double> stored(100);
  std::memcpy(stored.data(), npy.data() + npy.size() - 800, 800);
  CHECK_MENTIONS(npy.substr(10, 40), "<f8");

  Model model = Model::load(here / "model.json");
  model.fit({{"x", Array({100, 1}, x)}, {"y", Array({100, 1}, y)}});
  const Array returned = model.predict({{"x", Array({100, 1}, x)}}).at("out");
  for (int row = 0; row < 100; ++row) {
    CHECK(std::abs(printed.columns[0].cells[row].number() - y[row]) < 0.01);
    CHECK(std::abs(stored[row] - y[row]) < 0.01);
    CHECK(std::abs(returned.at(row) - y[row]) < 0.01);
  }
}

TEST_CASE("training on: a second `fit` to arrays keeps the scales, until `reset`") {
  Model model(document_of(clock_model, {"train.optimizer.lr=0"}));
  const Arrays first = {{"x", Array({3, 1}, {1, 2, 3})}, {"y", Array({3, 1}, {5, 7, 9})}};
  const Arrays other = {{"x", Array({2, 1}, {100, 300})}, {"y", Array({2, 1}, {-50, 50})}};
  model.fit(first);
  const Arrays expected = model.predict(first);
  model.fit(other);
  CHECK(model.predict(first) == expected);
  model.reset();
  model.fit(other);
  CHECK(model.predict(first) != expected);
}

TEST_CASE("series: one that is too short to predict gets a row that says so") {
  const Workspace here;
  here.write("model.json", clock_model);
  here.write("t.csv", "t,s,y\n1,a,1\n2,a,2\n3,a,3\n4,a,4\n1,b,5\n");
  here.ok(training("run", {"--set", R"(data.window={"length": 2, "by": "s", "sort_by": "t"})",
                           "--set", "inputs.x.shape.1=2"}));
  const Words lines = lines_of(here.ok({"predict", "run", "--data", "t.csv", "--id", "s"}).out);
  REQUIRE(lines.size() == 5);
  CHECK(lines[0] == "s,y,note");
  CHECK(lines[3].ends_with(','));
  CHECK(lines[4] == "b,,the series b has 1 of the 2 rows that a prediction needs");
}

}  // namespace
}  // namespace dagweft::fixtures
