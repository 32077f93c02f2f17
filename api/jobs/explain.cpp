#include <dagweft/api/jobs/explain.hpp>

#include <fmt/format.h>

#include <dagweft/api/jobs/explaining.hpp>
#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/explain/attribution_table.hpp>
#include <dagweft/train/explain/explanation.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/run/folder_lock.hpp>
#include <dagweft/train/run/held_out.hpp>
#include <dagweft/train/run/output_file.hpp>

namespace dagweft {
namespace {

/// The rows that the user named, else the held-out ones, else those of training.
HeldOut rows_to_explain(const StoredModel& run, const std::string& data, const JobOptions& job) {
  if (data.empty()) {
    HeldOut held_out = open_held_out(run, UseTest::yes, session_of(job));
    if (!held_out.parts.empty()) return held_out;
  }
  const auto loaded =
      std::make_shared<LoadedModel>(load_model(run, run.weights(), session_of(job)));
  if (!data.empty())
    return {.parts = {{loaded, open_explained_rows(*loaded, parse_source(data), job)}}};
  if (loaded->network().data["train"].is_null()) {
    throw Error(Code::data, "the model names no data", {},
                fmt::format("name some with {}", vocabulary().data));
  }
  job.listener.note("no rows were held out, so what the model has only memorized counts too");
  return {.split = "training", .parts = {{loaded, open_training_rows(*loaded, job.threads)}}};
}

/// A run that is read-only or still training keeps its report, and is explained all the same.
void add_to_report(const std::filesystem::path& run, const Object& explanation,
                   const Listener& listener) try {
  const FolderLock lock(run);
  RunOutcome outcome = read_outcome(lock.folder());
  outcome.sections.set("explanation", explanation);
  write_outcome(lock.folder(), outcome);
  write_file(lock.folder() / run_files::report, report_page(std::vector{run}));
  listener.note(fmt::format("`{}` plots this", (run / run_files::report).string()));
} catch (const Error& error) {
  listener.note("the run's report stays as it was: " + error.diagnostics()[0].message);
}

DataSource source_to_attribute(const LoadedModel& loaded, const std::string& data) {
  if (!data.empty()) return parse_source(data);
  for (const char* split : {"test", "validation", "train"}) {
    const Json& location = loaded.network().data[split];
    if (location.is_text() || location.is_object()) return {location, loaded.document().directory};
  }
  throw Error(Code::data, "the model names no data", {},
              fmt::format("name some with {}", vocabulary().data));
}

void write_attributions(const StoredModel& run, const AttributionRequest& request,
                        std::ostream& out, const JobOptions& job) {
  LoadedModel loaded = load_model(run, run.weights(), session_of(job));
  const DataSource source = source_to_attribute(loaded, request.data);
  if (request.data.empty() && source.location.is_text())
    job.listener.note(fmt::format("these are all the rows of `{}`", source.location.text()));
  using Format = AttributionTable::Format;
  AttributionTable table(out, request.is_json ? Format::json : Format::csv);
  attribute_source(loaded, run.facts, source, request.id_columns, job,
                   std::bind_front(&AttributionTable::add, &table));
  table.finish();
}

}  // namespace

Object explain_run(const ModelSource& source, const ExplainRequest& request,
                   const JobOptions& job) {
  const StoredModel run = open_requested(source);
  const HeldOut rows = rows_to_explain(run, request.data, job);
  std::vector<ModelOnData> parts;
  parts.reserve(rows.parts.size());
  for (const HeldOutPart& part : rows.parts) parts.push_back({*part.model, part.rows});
  const auto baseline = [&](const Features& features) {
    return baseline_of(parts[0].model, run.facts, features, parts[0].data, job);
  };
  const bool is_reported =
      request.data.empty() && source.overrides.empty() && exists(run.run / run_files::metrics);
  Object explanation = explain_features(parts, baseline, request.seed, is_reported);
  if (!rows.split.empty()) explanation.set("split", rows.split);
  if (!rows.remark.empty()) explanation.set("remark", rows.remark);
  if (is_reported) add_to_report(run.run, explanation, job.listener);
  explanation.erase("sample");
  return explanation;
}

void attribute_run(const ModelSource& source, const AttributionRequest& request, std::ostream& out,
                   const JobOptions& job) {
  write_attributions(open_requested(source), request, out, job);
}

void attribute_run(const ModelSource& source, const AttributionRequest& request,
                   const std::filesystem::path& file, const JobOptions& job) {
  const StoredModel run = open_requested(source);
  require_safe_output(file, request.is_json ? ".json" : ".csv", run,
                      files_of(parse_source(request.data)));
  write_file(file, [&](std::ostream& out) { write_attributions(run, request, out, job); });
}

}  // namespace dagweft
