// Describing and storing a model.

#include <dagweft/api/model.hpp>

#include <fmt/format.h>

#include <dagweft/api/jobs/draw.hpp>
#include <dagweft/api/jobs/launch.hpp>
#include <dagweft/api/jobs/masks.hpp>
#include <dagweft/api/jobs/storing.hpp>
#include <dagweft/api/operators.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/interop/export/export.hpp>
#include <dagweft/interop/pretrained/pretrained.hpp>
#include <dagweft/ir/model/format.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/ranks/launch.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/run/identity.hpp>
#include <dagweft/train/run/output_file.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {
namespace {

Object& train_section(ModelBuilder& builder, const Span& span) {
  Object& settings = builder.edit_settings(span);
  if (!settings["train"].is_object()) set_at(settings, "train", Object(), span);
  return settings.find("train")->value.object();
}

/// Under a launcher only rank 0 writes, and the other ranks wait until the file is there.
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
  RunFolder run(folder, policy_for_storing(folder, overwrite == Overwrite::yes));
  run.replace_by(portable_model(loaded), runtime.facts(), weights);
  if (const auto& trained = runtime.last_fit)
    write_history(run.path(), trained->records, trained->outcome);
}

void take_imported(Runtime& runtime, RunFacts facts, const ArraySource& weights) {
  runtime.set_facts(std::move(facts));
  LoadedModel& loaded = runtime.loaded_to_write();
  for (const ArrayEntry& entry : weights.entries)
    loaded.write(entry.name, weights.read(entry.name));
  runtime.tie_facts_to_weights();
}

}  // namespace

int this_rank() { return launch_rank(); }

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
  take_imported(model.state().runtime, facts_of(imported, file), imported.weights);
  return model;
}

Model Model::import_pretrained(const std::filesystem::path& folder, Diagnostics* warnings) {
  const interop::Pretrained imported = interop::import_pretrained(folder);
  if (warnings) *warnings = imported.warnings;
  Model model(imported.document);
  take_imported(model.state().runtime, {imported.fitted}, imported.weights);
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
    throw Error(Code::usage, fmt::format("`{}` is not within `vars`, `train` or `data`", path),
                span);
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
    return check_model(document(), state().runtime.facts().fitted);
  } catch (const Error& error) {
    return error.diagnostics();
  }
}

void Model::draw(const std::filesystem::path& file, std::optional<int> depth) const {
  const std::scoped_lock lock(state().mutex);
  if (const std::string fault = drawing_file_fault(file); !fault.empty())
    throw Error(Code::usage, fault);
  draw_model(StoredModel{document(), state().runtime.facts()}, {.file = file, .depth = depth}, {});
}

void Model::save_definition(const std::filesystem::path& file) const {
  const std::scoped_lock lock(state().mutex);
  write_once([&] {
    // Without the facts, since a model may be saved to the file that it was loaded from.
    require_safe_output(file, ".json", {document()});
    write_file(file, format_model(portable_model(state().runtime.loaded())));
  });
}

void Model::save(const std::filesystem::path& folder, Overwrite overwrite) const {
  const std::scoped_lock lock(state().mutex);
  write_once([&] { save_run(state().runtime, folder, overwrite); });
}

void Model::predict_masks(const std::filesystem::path& source, const std::filesystem::path& folder,
                          Overwrite overwrite) const {
  const std::scoped_lock lock(state().mutex);
  write_once([&] {
    write_masks(state().runtime.loaded(), {.source = {source.string()}}, folder,
                overwrite == Overwrite::yes);
  });
}

Diagnostics Model::export_onnx(const std::filesystem::path& file,
                               const ExportOptions& options) const {
  const std::scoped_lock lock(state().mutex);
  Diagnostics warnings;
  write_once([&] {
    require_safe_output(file, ".onnx", {document(), state().runtime.facts()});
    warnings = interop::export_onnx(state().runtime.loaded(), file, options);
  });
  return warnings;
}

std::vector<std::string> Model::classes(std::string_view label, CallSite site) const {
  const std::scoped_lock lock(state().mutex);
  return state().runtime.facts().fitted[tensor(label, site).name()].classes;
}

}  // namespace dagweft
