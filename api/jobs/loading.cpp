#include <dagweft/api/jobs/loading.hpp>

#include <fmt/format.h>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/ranks/cores.hpp>
#include <dagweft/train/ranks/launch.hpp>
#include <dagweft/train/ranks/replicas.hpp>
#include <dagweft/train/sizing/backend_choices.hpp>

namespace dagweft {
namespace {

void apply_size(StoredModel& model, const std::string& name, int64_t size) {
  if (name == batch_name) {
    return apply_override(model.document, fmt::format("train.batch_size={}", size));
  }
  const Network network = validate(model.document);
  if (!network.sizes.contains(name) && !has_errors(network.diagnostics)) {
    throw UsageError(fmt::format("{}: no input has a dimension `{}`", vocabulary().sizes, name));
  }
  model.facts.fitted.sizes[name] = size;
}

}  // namespace

StoredModel open_requested(const ModelSource& source) {
  StoredModel model = open_model(source.path, source.overrides);
  for (const auto& [name, size] : source.sizes) apply_size(model, name, size);
  return model;
}

Session session_of(const JobOptions& job) { return {job.threads, job.listener}; }

void on_launched_ranks(const JobOptions& job, const std::function<void(const Session&)>& work) {
  Ranks& ranks = launched_ranks();
  ranks.together([&] {
    work({claim_cores(ranks, job.threads), ranks.leads() ? job.listener : Listener(), &ranks});
  });
}

StartingWeights starting_weights(const Document& document) {
  const Json& written = document.root["train"];
  if (written.is_object() && written["weights"].is_null() && written["fresh"].is_null() &&
      written["weights_of"].is_null())
    return {};
  const Object train = validate(document).train;
  StartingWeights start{.fresh = setting_texts(train["fresh"])};
  if (train["weights"].is_text()) start.weights = document.directory / train["weights"].text();
  for (const Member& source : members_of(train["weights_of"])) {
    if (source.value.is_text())
      start.of_nodes[source.key] = document.directory / source.value.text();
  }
  return start;
}

std::vector<std::string> StartingWeights::left_out() const {
  std::vector<std::string> paths = fresh;
  for (const auto& [node, source] : of_nodes) paths.push_back(node);
  return paths;
}

ArraySource weights_if_any(const StoredModel& model) {
  return model.has_weights() ? open_weights(model.run) : ArraySource();
}

LoadedModel load_for_training(StoredModel model, const Session& session, bool tune) {
  require_same_model(*session.ranks, model.document);
  if (tune) choose_tuning(model, weights_if_any(model), session);
  choose_memory_budget(model, session);
  return load_model(model, model.has_weights() ? model.weights() : "", session);
}

}  // namespace dagweft
