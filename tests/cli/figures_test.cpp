// Figures say which class they are of, and which units they are in.

#include <fmt/format.h>

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

/// One row in 20 is `bad`, and nothing tells them apart.
struct RareClass : Workspace {
  RareClass() { write_table("pets.csv", "bad", "good"); }

  void write_table(const std::string& file, const char* rare, const char* common) const {
    std::string table = "height,mass,size\n";
    for (int row = 0; row < 400; ++row)
      table += fmt::format("{},{},{}\n", row / 20 % 2, row / 40 % 2, row % 20 == 0 ? rare : common);
    write(file, table);
  }

  Json figures(Words more = {}) const {
    more.insert(more.begin(), {"eval", "run", "--json"});
    return ok(more).json();
  }

  std::string positive_class_with(const Words& settings) const {
    Words more = {"--overwrite", "--set", "train.epochs=1"};
    for (const std::string& setting : settings) more.insert(more.end(), {"--set", setting});
    ok(training("run", more));
    return figures()["positive_class"].text();
  }
};

TEST_CASE_FIXTURE(RareClass, "figures: a model that catches no rare case has a recall of 0") {
  const Outcome trained = ok(training("run", {"--set", "train.metrics=recall"}));
  CHECK_MENTIONS(trained.err, "`recall` is of the class `bad`");
  CHECK(parse_json_lines(read("run/metrics.jsonl")).back()["val_recall"].number() == 0);

  const Json json = figures();
  CHECK(json["positive_class"].text() == "bad");
  CHECK(json["recall"].number() == 0);
  CHECK(json["f1"].number() == 0);
  CHECK(json["majority_class"].text() == "good");
  CHECK(json["majority_rate"].number() == 0.95);
  CHECK(json["per_class"]["bad"]["support"] == Json(5));
  CHECK(json["per_class"]["good"]["precision"].number() == 0.95);
  CHECK(json["per_class"]["good"]["f1"].number() == doctest::Approx(2 * 0.95 / 1.95));

  const std::string text = ok({"eval", "run"}).out;
  CHECK_MENTIONS(text, "recall         0.0000      baseline 0.0000  of the class `bad`");
  CHECK_MENTIONS(text, "0.9500                       of always answering `good`");
  CHECK_MENTIONS(text, "good          0.9500  1.0000  0.9744       95");
  const Json outcome = parse_json({"outcome.json", read("run/outcome.json")});
  CHECK(outcome["assessment"]["heads"].list()[0]["per_class"] == json["per_class"]);

  // Another file's own counts change nothing.
  write_table("other.csv", "good", "bad");
  const Object other = Model::load(*this / "run").evaluate_file(*this / "other.csv");
  CHECK(other["positive_class"].text() == "bad");
  CHECK(other["per_class"]["bad"]["support"] == Json(380));
  write_table("other.csv", "good", "good");
  CHECK(figures({"--data", "other.csv"})["recall"].is_null());
}

TEST_CASE_FIXTURE(RareClass, "figures: `classes` on eval chooses the class, and renumbers none") {
  ok(training("run"));
  const auto listing = [](const std::string& classes) {
    return Words{"--set", "data.inputs.label.classes=" + classes};
  };
  CHECK(figures(listing(R"(["bad", "good"])"))["recall"].number() == 1);
  const Json turned = figures(listing(R"(["good", "bad"])"));
  CHECK(turned["recall"].number() == 0);
  CHECK(turned["accuracy"].number() == 0.95);
  CHECK(turned["classes"] == Json(Words{"good", "bad"}));
  CHECK(to_string(turned["confusion_matrix"]) == "[[95, 0], [5, 0]]");
  CHECK_MENTIONS(refusal({"eval", "run", "--set", R"(data.inputs.label.classes=["good", "ugly"])"}),
                 "`ugly` is not a class");
}

TEST_CASE_FIXTURE(RareClass, "figures: a run that stored no counts resumes with the second class") {
  ok(training("run", {"--set", "train.metrics=recall", "--set", "train.epochs=2"}));
  Document facts{parse_json({"run.json", read("run/run.json")})};
  apply_override(facts, "preprocessing.inputs.label.class_counts=null");
  write("run/run.json", to_string(facts.root));
  CHECK_MENTIONS(ok(training("run", {"--set", "train.metrics=recall", "--resume"})).err,
                 "of the class `good`");
  CHECK(figures()["positive_class"].text() == "good");
}

TEST_CASE_FIXTURE(RareClass, "figures: the loss may say which class counts") {
  Words binary = {"nodes.logits.out_features=1", "inputs.label.dtype=float32",
                  "nodes.loss.op=binary_cross_entropy_with_logits"};
  CHECK(positive_class_with({R"(nodes.loss.weight={"good": 2})"}) == "good");
  CHECK(positive_class_with(binary) == "bad");
  write_table("numbers.csv", "0", "1");
  const std::string numbers = "data.train=numbers.csv";
  CHECK(positive_class_with({numbers}) == "0");
  CHECK(figures({"--set",
                 R"(data.inputs.label.classes=["no", "yes"])"})["per_class"]["no"]["support"] ==
        Json(5));
  binary.push_back(numbers);
  CHECK(positive_class_with(binary) == "1");
  binary.back() = "nodes.loss.pos_weight=2";
  CHECK(positive_class_with(binary) == "good");
}

TEST_CASE_FIXTURE(RareClass, "figures: those of a model from `init` are of the rarer class") {
  for (const auto& [rare, common] : {std::pair("bad", "good"), {"1", "2"}, {"2", "1"}}) {
    write_table("pets.csv", rare, common);
    ok({"init", "pets.csv", "--target", "size", "-o", "model.json", "--overwrite"});
    CHECK(positive_class_with({}) == rare);
  }
}

}  // namespace
}  // namespace dagweft::fixtures
