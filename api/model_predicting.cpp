// Measuring a model, and predicting with it.

#include <dagweft/api/jobs/source_predictions.hpp>
#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/data/open_source.hpp>
#include <dagweft/runtime/forecast/forecaster.hpp>

namespace dagweft {
namespace {

/// Calls `work(responder, note)` while other threads may do the same. The notes wait until it is
/// done, since whoever gets them may call the model.
template <class Work>
auto while_predicting(ModuleState& state, const PredictOptions& options, const Notify& on_message,
                      const Work& work) {
  std::vector<std::string> notes;
  const Notify keep = [&](const std::string& text) { notes.push_back(text); };
  auto result = [&] {
    ModelMutex::Predicting turn(state.mutex);
    const Server::Lease responder = state.runtime.server().borrow(options);
    turn.let_others_predict();
    return work(*responder, on_message ? keep : Notify());
  }();
  for (const std::string& note : notes) on_message(note);
  return result;
}

Dataset rows_to_predict(Responder& responder, const DataSource& source, const Notify& note) {
  PreparedReader& reader = responder.reader(note);
  if (source.table) return reader.read(*source.table);
  if (source.views) return reader.read(*source.views);
  if (source.arrays) return reader.read(*source.arrays);
  return open_dataset(*reader.job().request, source, responder.loaded().fitted());
}

}  // namespace

DataSource DataRef::source() const {
  if (arrays_) return {.arrays = {std::shared_ptr<void>(), arrays_}};
  if (views_ || table_) return {.views = views_, .table = table_};
  if (custom_) return {.custom = custom_};
  return {path_.string()};
}

Object Model::evaluate(const DataRef& data, std::optional<double> interval,
                       const Notify& on_message) {
  const std::scoped_lock lock(state().mutex);
  Evaluator& evaluator = state().runtime.evaluator();
  LoadedModel& loaded = state().runtime.loaded();
  const DataRequest request{
      .network = loaded.network(), .note = on_message, .threads = state().runtime.threads()};
  const Dataset rows = open_dataset(request, data.source(), loaded.fitted());
  const ModelOnData all{loaded, rows};
  if (is_forecaster(loaded.network())) return evaluate_together({&all, 1}, interval);
  evaluator.set_interval(interval);
  return evaluator.evaluate(rows);
}

Arrays Model::predict(const DataRef& data, const PredictOptions& options,
                      const Notify& on_message) {
  return while_predicting(state(), options, on_message, [&](Responder& own, const Notify& note) {
    return own.predictor().predict(rows_to_predict(own, data.source(), note));
  });
}

PredictedTable Model::predict_table(const DataRef& data, const TableRequest& request) {
  const auto tabulate = [&](Responder& own, const Notify& note) {
    ColumnWriter columns;
    const DataSource source = data.source();
    if (!request.id_columns.empty() || source.location.is_text()) {
      write_predictions(own, {source, request.id_columns, note, state().runtime.threads()},
                        columns);
      return columns.take();
    }
    own.begin_table(columns, note);
    const auto add = [&](const Dataset& part) { own.add_to_table(part, note); };
    source.table ? own.reader(note).stream(*source.table, add)
                 : add(rows_to_predict(own, source, note));
    return columns.take();
  };
  return while_predicting(state(), {request.interval}, request.on_message, tabulate);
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
