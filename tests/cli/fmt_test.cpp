#include <doctest/doctest.h>

#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE_FIXTURE(Workspace,
                  "fmt: it rewrites each file that parses, and --check only lists them") {
  const std::string untidy = R"({"nodes":[{"op":"rellu","eps":1e-6}]})";
  const std::string tidy = "{\n  \"nodes\": [\n    {\"op\": \"rellu\", \"eps\": 1e-6}\n  ]\n}\n";
  write("a.json", untidy);
  write("marked.json", "\uFEFF" + tidy);
  write("cut.json", "{\"nodes\": [");

  const Outcome checked = run({"fmt", "a.json", "marked.json", "--check"});
  CHECK(checked.code == 1);
  CHECK(checked.out == "a.json: not formatted\nmarked.json: not formatted\n");
  CHECK(wait_for(start({"fmt", "-"}, "exec <a.json")).out == tidy);
  CHECK(read("a.json") == untidy);

  CHECK(refusal({"fmt", "cut.json", "a.json", "marked.json"}).c_str() ==
        doctest::Contains("cut.json:1:11"));
  CHECK(read("cut.json") == "{\"nodes\": [");
  CHECK(read("a.json") == tidy);
  CHECK(ok({"fmt", "--check", "a.json", "marked.json"}).out == "");
}

TEST_CASE_FIXTURE(Workspace, "fmt: what dagweft writes is formatted") {
  ok(training("run", {"--set", "train.epochs=1"}));
  ok({"export", "run", "-o", "run.onnx"});
  ok({"import", "run.onnx", "--out", "imported"});
  ok({"init", "pets.csv", "--target", "size", "-o", "starter.json"});
  ok({"fmt", "--check", "run", "imported", "starter.json"});
}

}  // namespace
}  // namespace dagweft::fixtures
