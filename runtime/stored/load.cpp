#include <dagweft/runtime/stored/load.hpp>

namespace dagweft {
namespace {

BackendOptions backend_options(const StoredModel& model, const Session& session) {
  const bool is_bf16 = train_settings_of(model)["precision"] == Json("bf16");
  if (is_bf16 && !has_native_bf16()) {
    session.listener.note("this processor has no native bf16, so the precision stays f32");
  }
  return {.threads = session.threads,
          .precision = is_bf16 ? Precision::bf16 : Precision::f32,
          .memory_limit = model.facts.choices.memory_budget,
          .tuning = model.facts.choices.tuning,
          .communicator = session.ranks->steps()};
}

}  // namespace

Object train_settings_of(const StoredModel& model) {
  return build_network(model.document, build_options(model.facts.fitted, Mode::inference)).train;
}

LoadedModel load_model(const StoredModel& model, const std::filesystem::path& weights,
                       const Session& session) {
  LoadedModel loaded(model.document, make_onednn_backend(backend_options(model, session)),
                     model.facts.fitted, *session.ranks);
  loaded.set_calibration(model.facts.calibration);
  if (!weights.empty()) session.listener.warn(load_weights(loaded, weights));
  return loaded;
}

}  // namespace dagweft
