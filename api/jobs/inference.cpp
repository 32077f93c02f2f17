#include <dagweft/api/jobs/inference.hpp>

#include <fmt/format.h>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/api/jobs/masks.hpp>
#include <dagweft/api/jobs/source_predictions.hpp>
#include <dagweft/runtime/predict/text_sampling.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/evaluator.hpp>
#include <dagweft/train/run/output_file.hpp>
#include <dagweft/train/single_pass.hpp>

namespace dagweft {
namespace {

std::string held_out_split(const Network& network) {
  const Json& test = network.data["test"];
  return test.is_null() || (test.is_number() && test.number() == 0) ? "validation" : "test";
}

/// A split that is a share of the training data holds other rows once that data has changed.
Dataset open_unchanged_held_out(const StoredModel& run, const DataRequest& request) {
  std::optional<Dataset> data = open_held_out(request, run.document.directory, run.facts.fitted);
  if (!data) {
    throw Error(Code::data, "the model has neither test nor validation data", {},
                fmt::format("name some with {}", vocabulary().data));
  }
  const std::string split = held_out_split(request.network);
  const std::string& expected = run.facts.held_out_fingerprint;
  const bool is_share = request.network.data[split].is_number();
  if (is_share && !expected.empty() && fingerprint_of(data) != expected) {
    throw Error(Code::data_changed,
                fmt::format("the data has changed since training, so its {} share would hold rows "
                            "that were trained on",
                            split),
                {}, fmt::format("name rows that were held out with {}", vocabulary().data));
  }
  return std::move(*data);
}

PredictionRequest reading_of(const PredictRequest& request, const JobOptions& job) {
  return {parse_source(request.data), request.id_column, job.listener.on_note, job.threads,
          request.interval};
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
  if (metric == "coverage" && split == "validation") return "on the rows that calibrated them";
  return dagweft::remark_on(metric, figures_beside(key));
}

Evaluation evaluate_run(const ModelSource& source, std::string_view data, const JobOptions& job,
                        std::optional<double> interval) {
  const StoredModel run = open_requested(source);
  LoadedModel loaded = load_run(run, job);
  Evaluator evaluator(loaded);
  evaluator.set_interval(interval);
  const DataRequest request{
      .network = loaded.network(), .note = job.listener.on_note, .threads = job.threads};
  const Dataset rows = data.empty() ? open_unchanged_held_out(run, request)
                                    : open_dataset(request, parse_source(data), loaded.fitted());
  return {.split = data.empty() ? held_out_split(loaded.network()) : "",
          .rows = rows.size(),
          .figures = evaluator.evaluate(rows, {}, job.listener.on_note)};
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
