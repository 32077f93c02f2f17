#pragma once

#include <dagweft/data/dataset.hpp>
#include <dagweft/train/backend_choices.hpp>

namespace dagweft {

/// The files of a run's folder.
namespace run_files {
inline constexpr const char* model = "model.json";
inline constexpr const char* weights = "weights.safetensors";
inline constexpr const char* facts = "run.json";
inline constexpr const char* metrics = "metrics.jsonl";
inline constexpr const char* checkpoint = "checkpoint.safetensors";
inline constexpr const char* previous_checkpoint = "checkpoint.previous.safetensors";
inline constexpr const char* outcome = "outcome.json";
inline constexpr const char* report = "report.html";
inline constexpr const char* events = "events.out.tfevents.dagweft";
}  // namespace run_files

/// What a run knows of the data and the machine that it was trained on.
struct RunFacts {
  Fitted fitted;
  std::string held_out_fingerprint;  ///< Of what `eval` defaults to; empty if there is none.
  BackendChoices choices;
};

Json to_json(const RunFacts& facts);
/// Empty for no data.
std::string fingerprint_of(const std::optional<Dataset>& data);

/// What a path to a model file, or to a run's folder, holds.
struct StoredModel {
  Document document;
  RunFacts facts;
  std::filesystem::path run;  ///< Empty for a model file.

  bool has_weights() const { return !run.empty() && exists(run / run_files::weights); }
  /// Throws an Error if it is a model file, or a run that has no weights yet.
  std::filesystem::path weights() const;
};

/// Applies the overrides, each `PATH=VALUE`. The model is not yet validated.
StoredModel open_model(const std::filesystem::path& path,
                       const std::vector<std::string>& overrides = {});

/// Throws an Error if writing that file would replace a part of a run that nothing can make again.
void require_no_run_file(const std::filesystem::path& file);

/// Gives the instance the weights of a safetensors file, or of a run. As `Instance::load`.
Diagnostics load_weights(Instance& instance, const std::filesystem::path& file_or_run,
                         LoadOptions options = {});

}  // namespace dagweft
