// The files that show a run. tools/pages/ opens them in a browser and in TensorBoard's reader.

#include <doctest/doctest.h>

#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/run/event_files.hpp>

namespace dagweft::fixtures {
namespace {

using doctest::Contains;

/// What the page's script is given of each run.
Json::List runs_on_page(const Workspace& here, const std::string& file) {
  const std::string page = here.read(file);
  const size_t begin = page.find('>', page.find(R"(<script id="data")")) + 1;
  return parse_json({file, page.substr(begin, page.find("</script>", begin) - begin)})["runs"]
      .list();
}

/// The name of the run's one TensorBoard file that is not empty.
std::string events_of(const Workspace& here, const std::string& run) {
  Paths files = event_files(here / run);
  std::erase_if(files, [](const auto& file) { return is_empty(file); });
  REQUIRE(files.size() == 1);
  return run + "/" + files.begin()->filename().string();
}

TEST_CASE("report: its confusion matrix is that of the weights that the run kept") {
  const Workspace here;
  here.ok(training("run",
                   {"--set", "train.epochs=40", "--set", "train.early_stopping={\"patience\": 3}",
                    "--set", "train.monitor=val_accuracy"}));
  const Json run = runs_on_page(here, "run/report.html").at(0);
  CHECK(run["state"] == Json("stopped_early"));
  CHECK(run["records"].list().size() == lines_of(here.read("run/metrics.jsonl")).size());
  CHECK(run["picture"].is_integer());

  here.ok({"train", "run", "--out", "run", "--resume"});
  CHECK(runs_on_page(here, "run/report.html").at(0)["assessment"] == run["assessment"]);
  const Json& head = run["assessment"]["heads"].list().at(0);
  CHECK(head["classes"] == Json(Words{"big", "small"}));
  CHECK(run["assessment"]["rows"] == Json(30));
  CHECK(head["confusion_matrix"] == here.ok({"eval", "run", "--json"}).json()["confusion_matrix"]);
}

TEST_CASE("report: a resumed run has an unbroken run's, and each epoch's event once") {
  const Workspace here;
  here.ok(training("whole"));
  here.ok(training("run", {"--set", "train.max_steps=15"}));
  const std::string first = here.read(events_of(here, "run"));
  here.write(events_of(here, "run"), first + "cut off by a kill");
  here.ok(training("run", {"--resume"}));
  for (const char* key : {"state", "records", "assessment"}) {
    CHECK(runs_on_page(here, "run/report.html")[0][key] ==
          runs_on_page(here, "whole/report.html")[0][key]);
  }
  CHECK(here.read(events_of(here, "run")).size() == here.read(events_of(here, "whole")).size());
  CHECK(here.read(events_of(here, "run")).starts_with(first.substr(0, first.size() / 2)));
}

TEST_CASE("report: a watching TensorBoard gets a longer file, or one of a later name") {
  const Workspace here;
  here.ok(training("run", {"--set", "train.epochs=2"}));
  const std::string first = events_of(here, "run");
  const std::string bytes = here.read(first);
  here.ok(training("run", {"--resume"}));
  CHECK(events_of(here, "run") == first);
  CHECK(here.read(first).starts_with(bytes));
  here.ok(training("run", {"--overwrite"}));
  CHECK(events_of(here, "run") > first);
}

TEST_CASE("report: a run says that it failed, and does not fail for want of a report") {
  const Workspace here;
  here.refusal(training("run", {"--set", "train.optimizer.lr=1e38"}));
  CHECK(runs_on_page(here, "run/report.html")[0]["state"] == Json("failed"));

  for (const std::string& file : {std::string("run/report.html"), events_of(here, "run")}) {
    remove(here / file);
    create_directories(here / file / "in the way");
  }
  CHECK(here.ok(training("run", {"--overwrite"})).err.c_str() == Contains("warning: cannot write"));
  here.ok({"eval", "run"});
}

TEST_CASE("report: the command compares runs, and names what it cannot read") {
  const Workspace here;
  here.ok(training("a/run"));
  here.ok(training("b/run", {"--set", "train.epochs=2"}));
  remove(here / "b/run/outcome.json");
  here.ok({"report", "a/run", "b/run", "-o", "both.html"});
  const Json::List runs = runs_on_page(here, "both.html");
  REQUIRE(runs.size() == 2);
  CHECK(runs[1]["name"] == Json("b/run"));
  CHECK(runs[1]["records"].list().size() == 2);
  CHECK(runs[0]["picture"] == runs[1]["picture"]);

  CHECK(here.refusal({"report", "model.json"}).c_str() == Contains("is not a trained run"));
  here.refusal({"report", "a/run", "-o", "model.json"}, 2);
  for (const char* end : {"", "\r\n\r\n", "\n{\"epoch\": 2, \"st"}) {
    here.write("b/run/metrics.jsonl", R"({"epoch": 1, "step": 6})" + std::string(end));
    CHECK(read_records(here / "b/run").size() == 1);
  }
  here.write("b/run/metrics.jsonl", R"({"epoch": 1, "step": 6, "perplexity": "inf"})");
  here.ok({"report", "b/run", "-o", "one.html"});
  CHECK(runs_on_page(here, "one.html")[0]["records"].list()[0]["perplexity"].is_null());
  here.write("b/run/metrics.jsonl", "{\"epoch\": 1, \"step\": 6}\n[]\n");
  CHECK(here.refusal({"report", "b/run"}).c_str() == Contains("metrics.jsonl:2"));
  here.write("a/run/outcome.json", R"({"version": 1})");
  CHECK(here.refusal({"report", "a/run"}).c_str() == Contains("is damaged"));
}

}  // namespace
}  // namespace dagweft::fixtures
