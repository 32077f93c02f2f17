// `Model::fit` into a run.

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

Model small_classifier(const Overrides& more = {}) {
  Overrides overrides = {"train.epochs=4", "train.batch_size=8", "train.optimizer=adam",
                         "data.inputs.x.standardize=true"};
  overrides.insert(overrides.end(), more.begin(), more.end());
  return Model(document_of(classifier, overrides));
}

TEST_CASE("api: `fit` and `train` write the same run, and each resumes the other's") {
  const Workspace here;
  here.ok(training("whole"));
  Model::load(here / "model.json").fit({}, {.run = here / "fitted"});
  CHECK(here.results("fitted") == here.results("whole"));
  CHECK(exists(here / "fitted/report.html"));
  CHECK(here.ok({"eval", "fitted"}).out == here.ok({"eval", "whole"}).out);

  int asked = 0;
  Model::load(here / "model.json")
      .fit({}, {.should_stop = [&] { return ++asked > 5; }, .run = here / "a"});
  CHECK_MENTIONS(here.ok(training("a", {"--resume"})).err, "resuming after step");
  CHECK(here.results("a") == here.results("whole"));

  here.ok(training("b", {"--set", "train.epochs=2"}));
  Model model = Model::load(here / "b");
  model.configure({.epochs = 6});
  model.fit({}, {.run = here / "b", .resume = true});
  CHECK(here.results("b") == here.results("whole"));
}

TEST_CASE("api: a fit on arrays that is stopped and resumed ends as an unbroken one") {
  const testing::Scratch scratch;
  const Arrays rows = classifier_rows(40);
  Model unbroken = small_classifier();
  const std::vector<Object> records = unbroken.fit(rows);

  int asked = 0;
  small_classifier().fit(
      rows, {.should_stop = [&] { return ++asked > 8; }, .run = scratch / "run", .resume = true});
  std::string messages;
  Model resumed = small_classifier();
  CHECK(resumed.fit(rows, {.on_message = [&](const std::string& text) { messages += text; },
                           .run = scratch / "run",
                           .resume = true}) == records);
  CHECK_MENTIONS(messages, "resuming after step");
  CHECK(resumed.weights() == unbroken.weights());
  CHECK(resumed.predict(rows) == unbroken.predict(rows));
  CHECK(Model::load(scratch / "run").predict(rows) == unbroken.predict(rows));
}

TEST_CASE("api: a run that is refused leaves the model as it was, and the advice names no flag") {
  const testing::Scratch scratch;
  const std::filesystem::path run = scratch / "run";
  small_classifier().fit(classifier_rows(40), {.run = run});
  const Arrays rows = classifier_rows(24, 2);
  Model model = small_classifier();
  model.fit(rows);
  const Arrays before = model.predict(rows);

  CHECK_MENTIONS(error_of([&] { model.fit(rows, {.run = run}); }),
                 "continue it with `.resume = true`, replace it with `Overwrite::yes`");
  const std::string changed = error_of([&] { model.fit(rows, {.run = run, .resume = true}); });
  CHECK_MENTIONS(changed, "the training data has changed");
  CHECK_MENTIONS(changed, "`load_weights(RUN)`");
  CHECK_MENTIONS(error_of([&] { model.fit(rows, {.resume = true}); }), "no run to resume");
  CHECK_MENTIONS(
      error_of([&] { model.fit(rows, {.run = run, .resume = true, .overwrite = Overwrite::yes}); }),
      "exclude each other");
  CHECK(model.predict(rows) == before);

  model.fit(rows, {.run = run, .overwrite = Overwrite::yes});
  CHECK(Model::load(run).weights() == model.weights());
}

TEST_CASE("api: tuning leaves the first weights alone") {
  const Arrays rows = classifier_rows(16);
  Model plain = small_classifier({"train.optimizer=sgd"});
  plain.fit(rows);
  Model tuned = plain;
  std::string messages;
  tuned.fit(rows, {.on_message = [&](const std::string& text) { messages += text; }, .tune = true});
  plain.fit(rows);
  CHECK_MENTIONS(messages, "timing the backend's candidates");
  check_close(tuned.weights(), plain.weights());
}

}  // namespace
}  // namespace dagweft::fixtures
