#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE_FIXTURE(Workspace, "cli: a model trains alike with every optimization switched off") {
  const auto without = [&](const std::string& passes, const Words& command) {
    return wait_for(start(command, "export DAGWEFT_DISABLE_PASSES=" + passes));
  };
  const auto last_loss = [&](const std::string& run) {
    return parse_json_lines(read(run + "/metrics.jsonl")).back()["loss"].number();
  };
  ok(training("usual"));
  const Outcome plain = without(
      "cse,fold_into_weights,hoist_input_summaries,pool_before_relu,recompute", training("plain"));
  REQUIRE_MESSAGE(plain.code == 0, plain.err);
  CHECK(last_loss("plain") == doctest::Approx(last_loss("usual")).epsilon(1e-3));

  const Outcome refused = without("decompose", training("refused"));
  CHECK(refused.code == 1);
  CHECK_MENTIONS(refused.err,
                 "lists `decompose`, which is not a pass that a model can run without");
}

}  // namespace
}  // namespace dagweft::fixtures
