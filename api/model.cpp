// Describing, storing and training a model.

#include <dagweft/api/model.hpp>

#include <fmt/format.h>

#include <dagweft/api/operators.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/data/open.hpp>
#include <dagweft/draw/drawing_file.hpp>
#include <dagweft/interop/export/export.hpp>
#include <dagweft/interop/import/import.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/fit.hpp>
#include <dagweft/train/inheritance.hpp>
#include <dagweft/train/ranks/launch.hpp>
#include <dagweft/train/report/assessment.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/run/identity.hpp>
#include <dagweft/train/run/output_file.hpp>
#include <dagweft/train/run/run_folder.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {
namespace {

/// The caller's arrays outlive the call, so they are not copied.
DataSource borrowed(const Arrays& arrays) { return {.arrays = {std::shared_ptr<void>(), &arrays}}; }

std::optional<DataSource> borrowed_if_any(const Arrays& arrays) {
  if (arrays.empty()) return std::nullopt;
  return borrowed(arrays);
}

Object& train_section(ModelBuilder& builder, const Span& span) {
  Object& settings = builder.edit_settings(span);
  if (!settings["train"].is_object()) set_at(settings, "train", Object(), span);
  return settings.find("train")->value.object();
}

class FittingGuard {
 public:
  explicit FittingGuard(Runtime& runtime) : runtime_(runtime) { runtime_.is_fitting = true; }
  FittingGuard(const FittingGuard&) = delete;
  FittingGuard& operator=(const FittingGuard&) = delete;
  ~FittingGuard() { runtime_.is_fitting = false; }

 private:
  Runtime& runtime_;
};

/// Of launched ranks only the first writes, and the others wait until they could read it.
void write_once(const std::function<void()>& write) {
  Ranks& ranks = launched_ranks();
  ranks.together([&] {
    if (ranks.leads()) write();
  });
}

void save_run(Runtime& runtime, const std::filesystem::path& folder, Overwrite overwrite) {
  LoadedModel& loaded = runtime.loaded();
  // Read first, since they may still come from the very run that is replaced.
  const ArraySource weights = source_of(read_all(loaded.weights()));
  if (overwrite == Overwrite::no && exists(folder / run_files::weights)) {
    throw Error(fmt::format("`{}` already holds a run", folder.string()), {},
                "pass `Overwrite::yes`, or choose another folder");
  }
  RunFolder run(folder, overwrite == Overwrite::yes ? IfRunExists::overwrite : IfRunExists::refuse);
  run.replace_by(portable_model(loaded), runtime.facts(), weights);
  if (const auto& trained = runtime.last_fit)
    write_history(run.path(), trained->records, trained->outcome);
}

Object evaluate_on(Runtime& runtime, const DataSource& source) {
  const LoadedModel& loaded = runtime.loaded();
  Evaluator& evaluator = runtime.evaluator();
  return evaluator.evaluate(open_dataset({loaded.network()}, source, loaded.fitted()));
}

Arrays predict_on(Runtime& runtime, const DataSource& source) {
  const LoadedModel& loaded = runtime.loaded();
  const DataRequest request{.network = loaded.network(), .targets = false};
  return runtime.predictor().predict(open_dataset(request, source, loaded.fitted()));
}

}  // namespace

int this_rank() { return read_launch().rank; }

Model::Model() : Module(std::make_shared<ModuleState>()) {}

Model::Model(std::string_view name) : Model() {
  state().builder.edit_settings({}).set("name", name);
}

Model::Model(const Document& document)
    : Module(std::make_shared<ModuleState>(ModelBuilder(document))) {}

Model Model::load(const std::filesystem::path& path) {
  const StoredModel stored = open_model(path);
  Model model(stored.document);
  model.state().runtime.set_facts(stored.facts);
  if (!stored.run.empty()) model.load_weights(stored.weights());
  return model;
}

Model Model::import_onnx(const std::filesystem::path& file, const Object& shapes,
                         Diagnostics* warnings) {
  const interop::Imported imported = interop::import_onnx(file, shapes);
  if (warnings) *warnings = imported.warnings;
  Model model(imported.document);
  RunFacts facts{.sources = {absolute(file)}};
  if (!imported.preprocessing.is_null()) facts.fitted = fitted_from_json(imported.preprocessing);
  model.state().runtime.set_facts(std::move(facts));
  LoadedModel& loaded = model.state().runtime.loaded_to_write();
  for (const ArrayEntry& entry : imported.weights.entries)
    loaded.write(entry.name, imported.weights.read(entry.name));
  model.state().runtime.tie_facts_to_weights();
  return model;
}

void Model::add_loss(const Tensor& loss, double weight, CallSite site) {
  const std::scoped_lock lock(state().mutex);
  const Span span = span_at(site);
  ModelBuilder& builder = state().builder;
  state().slot_of(loss, span);
  Tensor total = weight == 1 ? loss : mul(loss, weight, site);
  if (const Json& earlier = builder.settings()["train"]["loss"]; earlier.is_text()) {
    total = dagweft::add(tensor(earlier.text(), site), total, site);
  }
  const Json name = builder.refer_to(state().slot_of(total, span), span);
  set_at(train_section(builder, span), "loss", name, span);
}

void Model::configure(const TrainSettings& settings, CallSite site) {
  const std::scoped_lock lock(state().mutex);
  const Span span = span_at(site);
  Object& train = train_section(state().builder, span);
  for (const Member& setting : Object(settings)) set_at(train, setting.key, setting.value, span);
  state().builder.forget_types();
}

void Model::set(std::string_view path, const option::Any& value, CallSite site) {
  const std::scoped_lock lock(state().mutex);
  const Span span = span_at(site);
  if (!path.starts_with("vars.") && !path.starts_with("train.") && !path.starts_with("data.")) {
    throw Error(fmt::format("`{}` is not within `vars`, `train` or `data`", path), span);
  }
  Document changed{state().builder.settings()};
  apply_override(changed, path, value.json, span);
  state().builder.edit_settings(span) = changed.root.object();
  state().builder.forget_types();
}

void Model::set_threads(int threads) {
  const std::scoped_lock lock(state().mutex);
  state().runtime.set_threads(threads);
}

Document Model::document() const {
  const std::scoped_lock lock(state().mutex);
  return state().builder.document();
}

Diagnostics Model::check() const {
  const std::scoped_lock lock(state().mutex);
  try {
    const Network& network = state().builder.network();
    Diagnostics found = network.diagnostics;
    if (has_errors(found) || !network.loss) return found;
    for (Diagnostic& fault : check_training(network)) found.push_back(std::move(fault));
    return found;
  } catch (const Error& error) {
    return error.diagnostics();
  }
}

void Model::draw(const std::filesystem::path& file, std::optional<int> depth) const {
  const std::scoped_lock lock(state().mutex);
  const std::string ending = drawing_ending(file);
  if (const std::string fault = drawing_ending_fault(ending); !fault.empty()) {
    throw Error(fmt::format("`{}` {}", file.string(), fault));
  }
  require_safe_output(file, ending, {document(), state().runtime.facts()});
  const Fitted& fitted = state().runtime.facts().fitted;
  const Network network = validate(document(), build_options(fitted, Mode::inference));
  write_file(file, drawing_in(ending, network, {.depth = depth}));
}

void Model::save_definition(const std::filesystem::path& file) const {
  const std::scoped_lock lock(state().mutex);
  write_once([&] {
    // Without the facts, since a model may be saved to the file that it was loaded from.
    require_safe_output(file, ".json", {document()});
    write_file(file, to_pretty_string(portable_model(state().runtime.loaded())));
  });
}

void Model::save(const std::filesystem::path& folder, Overwrite overwrite) const {
  const std::scoped_lock lock(state().mutex);
  write_once([&] { save_run(state().runtime, folder, overwrite); });
}

Diagnostics Model::export_onnx(const std::filesystem::path& file) const {
  const std::scoped_lock lock(state().mutex);
  Diagnostics warnings;
  write_once([&] {
    require_safe_output(file, ".onnx", {document(), state().runtime.facts()});
    warnings = interop::export_onnx(state().runtime.loaded(), file);
  });
  return warnings;
}

std::vector<Object> Model::fit(const Arrays& data, const FitOptions& options) {
  const std::scoped_lock lock(state().mutex);
  Runtime& runtime = state().runtime;
  if (runtime.is_fitting) throw Error("`fit` cannot be called while it runs");
  state().mutex.mark_fitting();
  Ranks& ranks = launched_ranks();
  ranks.together([&] {
    runtime.join(ranks);
    const Notify tell = ranks.leads() ? options.on_message : Notify();
    const Document definition = document();
    const Network network = build_network(definition, {.mode = Mode::training});
    if (!network.loss) throw Error("the model has no loss", {}, "give it one with `add_loss`");
    if (tell && !network.diagnostics.empty()) tell(render(network.diagnostics));
    const Fitted inherited = runtime.inherited(network);
    const Splits splits = open_splits({.network = network, .note = tell, .inherited = &inherited},
                                      definition.directory, borrowed_if_any(data),
                                      borrowed_if_any(options.validation));
    runtime.set_facts({splits.fitted});
    LoadedModel& loaded = runtime.loaded_to_write();
    start_new_categories(loaded, inherited);
    runtime.tie_facts_to_weights();
    const FittingGuard guard(runtime);
    const FitCallbacks callbacks{.on_epoch = options.on_epoch,
                                 .on_note = tell,
                                 .on_debug = tell,
                                 .should_stop = options.should_stop};
    const FitResult result = dagweft::fit(loaded, splits.train, splits.validation, callbacks);
    runtime.last_fit = {result.records, outcome_of(result)};
    runtime.last_fit->outcome.assessment = assess(loaded, splits, result);
  });
  return runtime.last_fit->records.all();
}

Object Model::evaluate(const Arrays& data) {
  const std::scoped_lock lock(state().mutex);
  return evaluate_on(state().runtime, borrowed(data));
}

Arrays Model::predict(const Arrays& data) {
  const std::scoped_lock lock(state().mutex);
  return predict_on(state().runtime, borrowed(data));
}

Object Model::evaluate_file(const std::filesystem::path& source) {
  const std::scoped_lock lock(state().mutex);
  return evaluate_on(state().runtime, {source.string()});
}

Arrays Model::predict_file(const std::filesystem::path& source) {
  const std::scoped_lock lock(state().mutex);
  return predict_on(state().runtime, {source.string()});
}

std::vector<std::string> Model::classes(std::string_view label, CallSite site) const {
  const std::scoped_lock lock(state().mutex);
  return state().runtime.facts().fitted[tensor(label, site).name()].classes;
}

}  // namespace dagweft
