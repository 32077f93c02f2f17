// Small model files that ask for a great deal, given to the real program.

#include <fmt/format.h>

#include <dagweft/tests/limits/capped.hpp>
#include <dagweft/tests/series.hpp>

namespace dagweft::fixtures {
namespace {

using testing::series;

struct CappedCheck : Capped {
  /// Of a model with those sections and an input `x`.
  std::string faults_of(const std::string& sections, const char* shape = "4") const {
    write("model.json",
          fmt::format(R"({{"inputs": {{"x": {{"shape": ["batch", {}]}}}}, {}}})", shape, sections));
    return errors_of({"check", "model.json"});
  }

  /// Of half a million uses of a block that has those sections.
  std::string faults_of_repeated(const std::string& sections) const {
    return faults_of(R"("nodes": [{"op": "b", "repeat": 500000}], "blocks": {"b": {)" + sections +
                     "}}");
  }
};

TEST_CASE_FIXTURE(CappedCheck, "limits: blocks and repeats that multiply") {
  constexpr const char* too_many = "past the limit of 2000000 nodes";
  CHECK_MENTIONS(faults_of(R"("nodes": [{"op": "relu", "repeat": 2000000000}])"), too_many);
  CHECK_MENTIONS(faults_of(R"("vars": {"n": 50000}, "nodes": [{"op": "b", "repeat": "$n"}],
                              "blocks": {"b": {"nodes": [{"op": "relu", "repeat": "$n"}]}})"),
                 too_many);
  const std::string relu = R"("nodes": [{"name": "y", "op": "relu"}])";
  CHECK_MENTIONS(faults_of_repeated(relu + R"(, "vars": {)" + series(1000, R"("v#": #)") + "}"),
                 too_many);
  CHECK_MENTIONS(faults_of_repeated(relu + R"(, "outputs": [)" + series(9000, R"("y")") + "]"),
                 too_many);
  CHECK_MENTIONS(faults_of_repeated(R"("nodes": [{"op": "relu", "description": ")" +
                                    std::string(1 << 20, 'a') + "\"}]"),
                 too_many);
}

TEST_CASE_FIXTURE(CappedCheck, "limits: blocks that double, by way of vars") {
  const std::string doubling = series(22, R"("b#": {"nodes": [{"op": "b@", "repeat": "$two"}]})");
  CHECK_MENTIONS(faults_of(R"("vars": {"two": 2}, "nodes": [{"op": "b22"}],
                              "blocks": {"b0": {"nodes": [{"op": "relu"}]}, )" +
                           doubling + "}"),
                 "past the limit of 2000000 nodes");
}

TEST_CASE_FIXTURE(CappedCheck, "limits: layers and waits that multiply") {
  constexpr const char* too_many = "past the limit of 5000000 operations";
  CHECK_MENTIONS(
      faults_of(
          R"("nodes": [{"op": "lstm", "hidden_size": 4, "num_layers": 1000, "repeat": 5000}])",
          "3, 4"),
      too_many);
  CHECK_MENTIONS(faults_of(R"("nodes": [{"name": "a", "op": "relu"},
                              {"op": "relu", "repeat": 2000, "after": [)" +
                           series(5000, R"("a")") + "]}]"),
                 too_many);
  CHECK_MENTIONS(
      faults_of(
          R"("nodes": [{"op": "avg_pool1d", "kernel_size": 3, "stride": 1, "padding": 1, "repeat": 5000}])",
          "1, 100000"),
      too_many);
  CHECK_MENTIONS(faults_of(R"("nodes": [{"op": "tril", "repeat": 5000}])", "1000000"), too_many);
}

TEST_CASE_FIXTURE(CappedCheck, "limits: a large var that is used many times") {
  CHECK_MENTIONS(
      faults_of(R"("nodes": [{"op": "relu"}], "vars": {"row": [)" + series(9000, "0") +
                R"(]}, "constants": {"c": {"value": [)" + series(100'000, R"("$row")") + "]}}"),
      "vars expand past the limit");
}

TEST_CASE_FIXTURE(CappedCheck, "limits: files that include each other, or multiply") {
  const std::string use = R"("nodes": [{"op": "b0"}], "blocks": {"b0": "a.json"})";
  write("a.json", R"({"nodes": [{"op": "b"}], "blocks": {"b": "link/a.json"}})");
  create_directory_symlink(*this / "", *this / "link");
  CHECK_MENTIONS(faults_of(use), "files include each other");

  write("a.json", R"({"nodes": [{"op": "b"}], "blocks": {"b": "0.json"}})");
  for (int level = 0; level < 20; ++level) {
    write(fmt::format("{}.json", level), fmt::format(R"({{"nodes": [{{"op": "l{0}"}}],
                           "blocks": {{"l{0}": "{0}.json", "r{0}": "{0}.json"}}}})",
                                                     level + 1));
  }
  write("20.json", R"({"nodes": [{"op": "relu"}]})");
  CHECK_MENTIONS(faults_of(use), "blocks from other files are over the limit");

  // Each block gets a copy of its file's vars.
  write("a.json", R"({"vars": {"row": [)" + series(9000, "0") + R"(]}, "blocks": {)" +
                      series(9000, R"("b@": {"nodes": [{"op": "b#"}]})") + "}}");
  CHECK_MENTIONS(faults_of(use), "blocks from other files are over the limit");
}

TEST_CASE_FIXTURE(CappedCheck, "limits: JSON that is deep, or wrong many times over") {
  CHECK_MENTIONS(faults_of(R"("nodes": )" + std::string(1 << 20, '[')), "limit of 64 levels");
  for (const char* member : {R"("name": 1)", R"("key#": 1)"}) {
    write("model.json", "{" + series(100'000, member) + "}");
    errors_of({"check", "model.json", "--json"});
  }
}

TEST_CASE_FIXTURE(CappedCheck, "limits: huge tensors") {
  const std::string relu = R"("nodes": [{"op": "relu"}])";
  CHECK_MENTIONS(faults_of(relu, "4294967296, 4294967296"), "over the limit of 2147483647");
  CHECK_MENTIONS(faults_of(relu, series(1000, "1").c_str()), "over the limit of 12");
  CHECK_MENTIONS(
      faults_of(R"("train": {"batch_size": 1}, "nodes": [{"op": "tril"}])", "2000000000"),
      "takes no axis longer than 16777216");
}

TEST_CASE_FIXTURE(Capped, "limits: a model that is larger than the memory") {
  const std::string wide = R"({"op": "linear", "out_features": 40000, "repeat": 1000})";
  CHECK_MENTIONS(errors_of(training("run", {"--set", "nodes.2=" + wide})), " of memory");
}

}  // namespace
}  // namespace dagweft::fixtures
