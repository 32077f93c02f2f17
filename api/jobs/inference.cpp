#include <dagweft/api/jobs/inference.hpp>

#include <fmt/format.h>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/api/jobs/masks.hpp>
#include <dagweft/api/jobs/source_predictions.hpp>
#include <dagweft/runtime/predict/text_sampling.hpp>
#include <dagweft/runtime/units/counterparts.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/breakdown.hpp>
#include <dagweft/train/evaluator.hpp>
#include <dagweft/train/run/held_out.hpp>
#include <dagweft/train/run/output_file.hpp>
#include <dagweft/train/run/parts.hpp>
#include <dagweft/train/single_pass.hpp>

namespace dagweft {
namespace {

std::vector<ModelOnData> models_on_data(const HeldOut& held_out) {
  std::vector<ModelOnData> parts;
  parts.reserve(held_out.parts.size());
  for (const HeldOutPart& part : held_out.parts) parts.push_back({*part.model, part.rows});
  return parts;
}

Object out_of_fold_figures(const StoredModel& run, const JobOptions& job,
                           std::optional<double> interval) {
  const HeldOut folds = open_held_out(run, UseTest::no, {.threads = job.threads});
  const std::vector<ModelOnData> parts = models_on_data(folds);
  Object figures = plain_figures(parts, interval);
  for (const Member& more : breakdown_of(parts, interval)) figures.set(more.key, more.value);
  return figures;
}

Evaluation evaluate_held_out(const StoredModel& run, const JobOptions& job,
                             std::optional<double> interval) {
  const HeldOut held_out = open_held_out(run, UseTest::yes, session_of(job));
  if (held_out.parts.empty()) {
    throw Error(Code::data, "the model has neither test nor validation data", {},
                fmt::format("name some with {}", vocabulary().data));
  }
  const std::vector<ModelOnData> parts = models_on_data(held_out);
  Evaluation evaluation{.split = held_out.split,
                        .rows = held_out.rows(),
                        .figures = evaluate_together(parts, interval, job.listener.on_note),
                        .remark = held_out.remark,
                        .breakdown = breakdown_of(parts, interval)};
  if (held_out.split == "test" && read_parts(run.run).value_or(RunParts()).folds() > 0)
    evaluation.breakdown.set("out_of_fold", out_of_fold_figures(run, job, interval));
  return evaluation;
}

PredictionRequest reading_of(const PredictRequest& request, const JobOptions& job) {
  // The location keeps an output from replacing a file that standard input is read from.
  const DataSource piped{.location = "/dev/stdin", .is_standard_input = true};
  return {request.data == "-" ? piped : parse_source(request.data),
          request.id_columns,
          job.listener.on_note,
          job.threads,
          request.interval,
          request.seed,
          request.draws};
}

LoadedModel load_run(const StoredModel& run, const JobOptions& job) {
  return load_model(run, run.weights(), session_of(job));
}

}  // namespace

Object Evaluation::figures_beside(const std::string& key) const {
  const std::string prefix = key.substr(0, key.rfind('.') + 1);
  Object own;
  for (const Member& figure : figures) {
    if (figure.key.starts_with(prefix)) own.set(figure.key.substr(prefix.size()), figure.value);
  }
  return own;
}

std::string Evaluation::remark_on(const std::string& key) const {
  const std::string metric = key.substr(key.rfind('.') + 1);
  if (metric == "coverage" && !split.empty() && split != "test")
    return "on the rows that calibrated them";
  return dagweft::remark_on(metric, figures_beside(key));
}

Evaluation evaluate_run(const ModelSource& source, std::string_view data, const JobOptions& job,
                        std::optional<double> interval) {
  const StoredModel run = open_requested(source);
  if (data.empty()) return evaluate_held_out(run, job, interval);
  LoadedModel loaded = load_run(run, job);
  const DataRequest request{
      .network = loaded.network(), .note = job.listener.on_note, .threads = job.threads};
  const Dataset rows = open_dataset(request, parse_source(data), loaded.fitted());
  const ModelOnData all{loaded, rows};
  return {.rows = rows.size(),
          .figures = evaluate_together({&all, 1}, interval, job.listener.on_note)};
}

bool has_drawn_outputs(const ModelSource& source) {
  const StoredModel run = open_requested(source);
  const Graph graph =
      build_network(run.document, build_options(run.facts.fitted, Mode::inference)).graph;
  return std::ranges::any_of(graph.outputs,
                             [&](const Output& output) { return is_drawn(graph, output.value); });
}

void predict_run(const ModelSource& source, const PredictRequest& request, std::ostream& out,
                 const JobOptions& job) {
  LoadedModel loaded = load_run(open_requested(source), job);
  write_predictions(loaded, reading_of(request, job), out);
}

void predict_run(const ModelSource& source, const PredictRequest& request,
                 const std::filesystem::path& file, const JobOptions& job) {
  const StoredModel run = open_requested(source);
  LoadedModel loaded = load_run(run, job);
  const PredictionRequest reading = reading_of(request, job);
  require_safe_output(file, predictions_ending(file), run, files_of(reading.source));
  write_predictions(loaded, reading, file);
}

void predict_masks(const ModelSource& source, const std::string& data,
                   const std::filesystem::path& folder, bool overwrite, const JobOptions& job) {
  LoadedModel loaded = load_run(open_requested(source), job);
  write_masks(loaded, reading_of({data}, job), folder, overwrite);
}

std::string sample_run(const ModelSource& source, const SampleRequest& request,
                       const JobOptions& job) {
  LoadedModel loaded = load_run(open_requested(source), job);
  return sample_text(loaded, {request.prompt, request.length, request.temperature, request.seed});
}

void run_single_pass(const ModelSource& source, const PassRequest& request,
                     const JobOptions& job) try {
  StoredModel model = open_requested(source);
  require_safe_output(request.output, ".safetensors", model, {request.feed, request.weights});
  Arrays feed = read_safetensors(request.feed).arrays;
  for (const auto& [name, size] : sizes_from_feed(model.document, feed)) {
    model.facts.fitted.sizes[name] = size;
  }
  const bool has_own_weights = request.weights.empty() && !model.run.empty();
  const std::filesystem::path weights = has_own_weights ? model.weights() : request.weights;
  LoadedModel loaded = load_model(model, weights, session_of(job));
  if (weights.empty() && !loaded.weight_entries().empty()) {
    job.listener.note("no weights were given, so the model has its initial ones");
  }
  Arrays results = run_once(loaded, std::move(feed), request.gradients, request.on_debug);
  write_arrays(request.output, source_of(std::move(results)));
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

}  // namespace dagweft
