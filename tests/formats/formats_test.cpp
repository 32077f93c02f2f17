// What each version of the stored formats wrote. The files in those folders are never written
// again.

#include <numeric>

#include <dagweft/backend/backend.hpp>
#include <dagweft/dagweft.hpp>
#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/ir/graph_json.hpp>
#include <dagweft/ir/passes/specialize.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/limits/forged.hpp>
#include <dagweft/tests/paths.hpp>
#include <dagweft/train/run/checkpoint.hpp>

namespace dagweft::fixtures {
namespace {

/// Another processor or thread count rounds in another way.
doctest::Approx but_for_rounding(double value) { return doctest::Approx(value).epsilon(1e-4); }

struct StoredVersion : Workspace {
  explicit StoredVersion(const std::string& number) {
    using enum std::filesystem::copy_options;
    std::filesystem::copy(paths::checkout() + "/tests/formats/" + number, *this / "",
                          recursive | overwrite_existing);
  }

  void check_records(const std::string& run) const {
    const Records expected = parse_json_lines(read("finished.jsonl"));
    const Records records = parse_json_lines(read(run + "/metrics.jsonl"));
    REQUIRE(records.size() == expected.size());
    for (size_t epoch = 0; epoch < expected.size(); ++epoch) {
      for (const Member& figure : expected[epoch]) {
        INFO("epoch ", epoch + 1, ", ", figure.key);
        CHECK(records[epoch][figure.key].number() == but_for_rounding(figure.value.number()));
      }
    }
  }

  void check_predictions() const {
    ok({"predict", "run", "--data", "plants.csv", "-o", "again.csv"});
    const DataTable expected = read_table(*this / "predictions.csv", {.all_columns = true});
    const DataTable actual = read_table(*this / "again.csv", {.all_columns = true});
    REQUIRE(actual.header == expected.header);
    REQUIRE(actual.rows() == 40);
    for (int64_t row = 0; row < actual.rows(); ++row) {
      CHECK(actual.columns[0].text_at(row) == expected.columns[0].text_at(row));
      for (size_t column = 1; column < actual.columns.size(); ++column) {
        CHECK(actual.columns[column].cells[row].number() ==
              but_for_rounding(expected.columns[column].cells[row].number()));
      }
    }
  }
};

struct VersionOne : StoredVersion {
  VersionOne() : StoredVersion("1") {}

  /// Of that command, while the file says that it is of version 9 at its last or first `version`.
  std::string refusal_of_later(const std::string& file, const Words& command,
                               bool last = false) const {
    const std::string original = read(file);
    constexpr std::string_view key = R"("version": 1)";
    const size_t place = last ? original.rfind(key) : original.find(key);
    write(file, std::string(original).replace(place, key.size(), R"("version": 9, "new": 0)"));
    std::string message = refusal(command);
    write(file, original);
    return message;
  }
};

Words resuming() {
  return {"train", "run", "--out", "run", "--resume", "--set", "train.max_steps=null"};
}

TEST_CASE_FIXTURE(VersionOne, "version 1: the model trains as it did") {
  ok(training("again"));
  check_records("again");
}

TEST_CASE_FIXTURE(VersionOne, "version 1: the run predicts and scores as it did") {
  check_predictions();
  CHECK_MENTIONS(ok({"eval", "run"}).out, "0.9515");
  CHECK(Model::load(*this / "run").parameter_count() == 111);
}

TEST_CASE_FIXTURE(VersionOne, "version 1: the checkpoint resumes in the middle of an epoch") {
  Words command = resuming();
  SUBCASE("on one thread") { command.insert(command.end(), {"--threads", "1"}); }
  SUBCASE("on three") {
    command.insert(command.end(), {"--threads", "3"});
    std::string facts = read("run/run.json");
    write("run/run.json", facts.replace(facts.find("2000000"), 7, "1"));  // The work for a thread.
  }
  CHECK_MENTIONS(ok(command).err, "resuming after step 5");
  check_records("run");
}

TEST_CASE_FIXTURE(VersionOne, "version 1: what it read rightly needs no stored format") {
  const auto prediction = [&](std::string_view row) {
    write("later.csv", "day,size,weight,soil\n" + std::string(row) + "\n");
    return ok({"predict", "run", "--data", "later.csv"}).out;
  };
  const std::string expected = prediction("2024-01-15,2.5,1200,sand");
  CHECK(prediction(R"(15.01.24,2.5,"1,200",sand)") == expected);
  CHECK(prediction("1/15/24,2.500,1200,SAND") == expected);
}

TEST_CASE("version 2: the run predicts, scores and resumes as it did") {
  const StoredVersion here("2");
  here.check_predictions();
  CHECK_MENTIONS(here.ok({"eval", "run"}).out, "1.2611");
  CHECK_MENTIONS(here.ok(resuming()).err, "resuming after step 5");
  here.check_records("run");
}

TEST_CASE("version 1: one_cycle goes on with the constant momentum that it began with") {
  const Workspace here;
  Words one_cycle = {"--set", "train.schedule=one_cycle"};
  std::string path = "train.schedule";
  SUBCASE("by its name") {}
  SUBCASE("from a var") {
    one_cycle = {"--set", R"(vars={"curve": "one_cycle"})", "--set", "train.schedule=$curve"};
    path = "vars.curve";
  }
  const auto train = [&](const std::string& run, Words more) {
    more.insert(more.begin(), one_cycle.begin(), one_cycle.end());
    here.ok(training(run, more));
  };
  const auto resume = [&](const std::string& run) {
    for (const char* epochs : {"train.epochs=4", "train.epochs=6"})
      train(run, {"--resume", "--set", epochs});
  };
  const std::string constant = path + ".cycle_momentum=false";
  for (const char* run : {"old", "new"}) train(run, {"--set", constant, "--set", "train.epochs=2"});

  // Version 1 trained like that, but had no such setting.
  const auto as_version_one = [&](const Json& model) {
    Document document{model};
    apply_override(document, path + "=one_cycle");
    return document.root;
  };
  here.write("old/model.json",
             to_string(as_version_one(load_document(here / "old/model.json").root)));
  Json facts = parse_json({"run.json", here.read("old/run.json")});
  facts.object().set("version", 1);
  here.write("old/run.json", to_string(facts));
  Checkpoint checkpoint = read_checkpoint(here / "old/checkpoint.safetensors");
  std::erase_if(checkpoint.state.entries,
                [](const auto& entry) { return entry.name == ":identity"; });
  checkpoint.identity = Object{{"model", as_version_one(checkpoint.identity["model"])},
                               {"data", checkpoint.identity["data"]}};
  write_checkpoint(here / "old/checkpoint.safetensors", checkpoint);

  resume("old");
  one_cycle.insert(one_cycle.end(), {"--set", constant});
  resume("new");
  CHECK(here.results("old") == here.results("new"));
  CHECK(here.read("old/model.json") == here.read("new/model.json"));
}

TEST_CASE("version 1: a checkpoint's checksum takes each bool as an int32") {
  constexpr uint64_t checksum = 0x3b2644c32f14d602;
  Array bits({64}, DType::boolean);
  for (int bit = 0; bit < 64; ++bit) bits.bools()[bit] = checksum >> bit & 1;
  const Array keep({3}, std::vector{true, false, true});
  const testing::Scratch here;
  write_arrays(here / "old.safetensors",
               source_of(Arrays{{"keep", keep}, {":identity", packed("{}")}, {":checksum", bits}}),
               {{"dagweft_checkpoint", "1"}});
  CHECK(read_checkpoint(here / "old.safetensors").state.read("keep") == keep);
}

TEST_CASE_FIXTURE(VersionOne, "version 1: a checkpoint whose parts disagree is refused") {
  const auto file = *this / "run/checkpoint.safetensors";
  const Checkpoint sound = read_checkpoint(file);
  const auto refusal_with = [&](const std::string& name, const std::optional<Array>& array) {
    Arrays state = read_all(sound.state);
    state.erase(":identity");
    state.erase(name);
    if (array) state[name] = *array;
    write_checkpoint(file, {source_of(state), sound.identity});
    return refusal(resuming());
  };
  const auto counter = [](int32_t batches) { return Array({}, std::vector{batches}); };
  for (const Array& batches :
       {counter(-1), counter(1), counter(15), Array(), Array({0}, DType::int32)}) {
    CHECK_MENTIONS(refusal_with(":batches", batches), "does not fit the saved epochs");
  }
  CHECK_MENTIONS(refusal_with(":history", packed("8 bytes.")), "not those of epochs");
  CHECK_MENTIONS(refusal_with(":history_keys", packed(R"(["loss"])")), "not those of epochs");
  CHECK_MENTIONS(refusal_with(":meter", packed("")), "do not fit the model");
  CHECK_MENTIONS(refusal_with("stem.bias", {}), "has no array `stem.bias`");
}

TEST_CASE_FIXTURE(VersionOne, "versions: a later one of each format is refused by name") {
  const std::string later = " is of version 9, but this dagweft reads version ";
  const auto check_names = [&](const std::string& message, const std::string& what) {
    CHECK_MENTIONS(message, (what + later).c_str());
  };
  check_names(refusal_of_later("model.json", {"check", "model.json"}), "this model");
  check_names(refusal_of_later("blocks.json", {"check", "model.json"}), "this file of blocks");
  check_names(refusal_of_later("run/model.json", {"eval", "run"}), "this model");
  check_names(refusal_of_later("run/run.json", resuming()), "this run");
  check_names(refusal_of_later("run/run.json", {"eval", "run"}, true), "the run's preprocessing");
  write("run/outcome.json", R"({"version": 9})");
  check_names(refusal({"report", "run", "-o", "report.html"}), "the run's outcome");
  check_names(error_of([] { graph_from_json(Object{{"version", 9}}); }), "this graph");

  // It is not taken for a damaged one, whose place the one before would take.
  write("run/checkpoint.previous.safetensors", read("run/checkpoint.safetensors"));
  const std::string checkpoint =
      forged::safetensors(R"({"__metadata__": {"dagweft_checkpoint": "9"}, "w": {"dtype": "F4"}})");
  write("run/checkpoint.safetensors", checkpoint);
  check_names(refusal(resuming()), "the checkpoint `run/checkpoint.safetensors`");
  CHECK(read("run/checkpoint.safetensors") == checkpoint);
}

TEST_CASE("formats: a graph of version 2 runs at other sizes than it was stored with") {
  // The mean of the largest of each four steps, plus the mean of the steps' positions.
  const Graph stored =
      graph_from_json(load_document(paths::checkout() + "/tests/formats/2/graph.json").root);
  CHECK(!specialize(stored, {{"batch", 2}, {"time", 7}}));
  Array x({2, 8});
  std::iota(x.floats().begin(), x.floats().end(), 0.0F);
  const Graph graph = specialize(stored, {{"batch", 2}, {"time", 8}}).value();
  CHECK(make_onednn_backend()->compile(graph)->run(Arrays{{"x", x}}).at("y").at(0) == 9 + 3.5);
}

}  // namespace
}  // namespace dagweft::fixtures
