// Which columns a model's predictions depend on.

#include <dagweft/api/jobs/explaining.hpp>
#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/train/explain/attribution_table.hpp>
#include <dagweft/train/explain/explanation.hpp>

namespace dagweft {
namespace {

Object explain_source(ModuleState& state, const DataSource& source, const ExplainOptions& options) {
  const std::scoped_lock lock(state.mutex);
  LoadedModel& loaded = state.runtime.loaded();
  const RunFacts& facts = state.runtime.facts();
  const JobOptions job{state.runtime.threads(), {.on_note = options.on_message}};
  if (options.rows) {
    Json::List rows;
    attribute_source(loaded, facts, source, {}, job,
                     [&](const auto&... parts) { rows.emplace_back(to_json(parts...)); });
    return {{"rows", std::move(rows)}};
  }
  const Dataset data = open_explained_rows(loaded, source, job);
  const auto baseline = [&](const Features& features) {
    return baseline_of(loaded, facts, features, data, job);
  };
  return explain_features(std::array{ModelOnData{loaded, data}}, baseline, options.seed, false);
}

}  // namespace

Object Model::explain(const DataRef& data, const ExplainOptions& options) {
  return explain_source(state(), data.source(), options);
}

Object Model::explain(const Arrays& data, const ExplainOptions& options) {
  return explain(DataRef(data), options);
}

Object Model::explain_file(const std::filesystem::path& source, const ExplainOptions& options) {
  return explain(DataRef(source), options);
}

}  // namespace dagweft
