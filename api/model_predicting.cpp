// Measuring a model, and predicting with it.

#include <dagweft/api/jobs/source_predictions.hpp>
#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/data/open_source.hpp>
#include <dagweft/runtime/forecast/forecaster.hpp>

namespace dagweft {
namespace {

Dataset rows_of(Runtime& runtime, const DataRef& data, bool targets, const Notify& note) {
  const LoadedModel& loaded = runtime.loaded();
  const DataRequest request{
      .network = loaded.network(), .targets = targets, .note = note, .threads = runtime.threads()};
  return open_dataset(request, data.source(), loaded.fitted());
}

}  // namespace

DataSource DataRef::source() const {
  if (arrays_) return {.arrays = {std::shared_ptr<void>(), arrays_}};
  if (views_ || table_) return {.views = views_, .table = table_};
  return {path_.string()};
}

Object Model::evaluate(const DataRef& data, std::optional<double> interval,
                       const Notify& on_message) {
  const std::scoped_lock lock(state().mutex);
  Evaluator& evaluator = state().runtime.evaluator();
  LoadedModel& loaded = state().runtime.loaded();
  const Dataset rows = rows_of(state().runtime, data, true, on_message);
  const ModelOnData all{loaded, rows};
  if (is_forecaster(loaded.network())) return evaluate_together({&all, 1}, interval);
  evaluator.set_interval(interval);
  return evaluator.evaluate(rows);
}

Arrays Model::predict(const DataRef& data, const PredictOptions& options,
                      const Notify& on_message) {
  const std::scoped_lock lock(state().mutex);
  Predictor& predictor = state().runtime.predictor(options);
  return predictor.predict(rows_of(state().runtime, data, false, on_message));
}

PredictedTable Model::predict_table(const DataRef& data, const TableRequest& request) {
  const std::scoped_lock lock(state().mutex);
  Runtime& runtime = state().runtime;
  ColumnWriter columns;
  write_predictions(
      runtime.loaded(),
      {data.source(), request.id_column, request.on_message, runtime.threads(), request.interval},
      columns, [&]() -> PredictionTable& { return runtime.prediction_table({request.interval}); });
  return columns.take();
}

std::vector<std::string> Model::input_names(bool targets) const {
  const std::scoped_lock lock(state().mutex);
  std::vector<std::string> names;
  for (const InputSpec& input : input_specs(state().runtime.loaded().network(), true)) {
    if (input.is_wanted && input.is_target == targets && input.described_input().empty())
      names.push_back(input.name);
  }
  return names;
}

Object Model::evaluate(const Arrays& data, std::optional<double> interval) {
  return evaluate(DataRef(data), interval);
}

Arrays Model::predict(const Arrays& data, const PredictOptions& options) {
  return predict(DataRef(data), options);
}

Object Model::evaluate_file(const std::filesystem::path& source, std::optional<double> interval) {
  return evaluate(DataRef(source), interval);
}

Arrays Model::predict_file(const std::filesystem::path& source, const PredictOptions& options) {
  return predict(DataRef(source), options);
}

}  // namespace dagweft
