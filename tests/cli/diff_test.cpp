#include <doctest/doctest.h>

#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE_FIXTURE(Workspace, "diff: it prints and draws, and refuses a model with a fault") {
  const std::string start = R"({"inputs": {"x": {"shape": [2]}}, "nodes": [{"name": "y", "op": )";
  write("a.json", start + R"("relu"}]})");
  write("b.json", start + R"("tanh"}]})");
  write("wrong.json", start + R"("tanhh"}]})");
  CHECK(ok({"diff", "a.json", "a.json"}).out == "");
  CHECK(ok({"diff", "a.json", "b.json", "-o", "d.dot"}).out == "~ y (tanh)\n    op: relu → tanh\n");
  CHECK(read("d.dot").c_str() == doctest::Contains("op: relu → tanh"));
  CHECK(refusal({"diff", "a.json", "wrong.json"}).c_str() == doctest::Contains("wrong.json:1:"));
  refusal({"diff", "a.json", "b.json", "-o", "a.json"}, 2);
}

TEST_CASE_FIXTURE(Workspace, "draw: a watch needs a model that is there, and a file to write") {
  CHECK(refusal({"draw", "model.json", "--watch"}, 2).c_str() ==
        doctest::Contains("-o model.html"));
  CHECK(refusal({"draw", "modle.json", "--watch", "-o", "m.html"}).c_str() ==
        doctest::Contains("modle.json"));
}

}  // namespace
}  // namespace dagweft::fixtures
