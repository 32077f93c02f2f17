#include <map>

#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

void train_example_in(const Workspace& here, const std::string& name, const Words& more = {}) {
  Words words = {"train",     paths::checkout() + "/examples/" + name + "/model.json",
                 "--out",     name,
                 "--threads", "1"};
  words.insert(words.end(), more.begin(), more.end());
  CHECK(here.ok(words).err.find("warning") == std::string::npos);
}

TEST_CASE(
    "examples: a student learns from a teacher, who sees every digit among the GAN's samples") {
  const Workspace here;
  train_example_in(here, "digits", {"--set", "train.epochs=5"});
  train_example_in(here, "distillation", {"--set", "train.weights_of.teacher=digits"});
  CHECK(here.ok({"eval", "distillation", "--json"}).json()["accuracy"].number() > 0.95);

  train_example_in(here, "gan");
  here.ok({"sample", "gan", "--count", "1000", "-o", "fakes.npy"});
  const Words lines = lines_of(here.ok({"predict", "digits", "--data", "fakes.npy"}).out);
  // A line has the chosen digit, and then the probability of each.
  std::map<int, int> clear_samples;
  for (const std::string& line : std::span(lines).subspan(1)) {
    const Json cells = parse_json({"a line", "[" + line + "]"});
    const auto digit = static_cast<int>(cells.list()[0].integer());
    if (cells.list()[1 + digit].number() > 0.9) ++clear_samples[digit];
  }
  for (int digit = 0; digit < 10; ++digit) CHECK(clear_samples[digit] >= 20);
}

}  // namespace
}  // namespace dagweft::fixtures
