#pragma once

#include <set>

#include <dagweft/data/dataset.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// The files of a run's folder.
namespace run_files {
inline constexpr const char* model = "model.json";
inline constexpr const char* weights = "weights.safetensors";
inline constexpr const char* adapter_config = "adapter_config.json";
inline constexpr const char* adapter_weights = "adapter_model.safetensors";
inline constexpr const char* facts = "run.json";
inline constexpr const char* metrics = "metrics.jsonl";
inline constexpr const char* checkpoint = "checkpoint.safetensors";
inline constexpr const char* previous_checkpoint = "checkpoint.previous.safetensors";
inline constexpr const char* outcome = "outcome.json";
inline constexpr const char* report = "report.html";
/// How the name of a TensorBoard file starts.
inline constexpr const char* events = "events.out.tfevents.dagweft";
}  // namespace run_files

using Paths = std::set<std::filesystem::path>;

/// Whether the folder has a `run.json` of dagweft's. Other tools write files of that name too.
bool has_run_facts(const std::filesystem::path& folder);

/// Choices that come from measuring this machine. A run stores them, since they affect rounding.
struct BackendChoices {
  Tuning tuning;
  int64_t memory_budget = 0;  ///< As `BackendOptions::memory_limit`.
  int64_t ranks = 1;          ///< Among which batches were shared when the choices were made.
};

/// What a run knows of the data and the machine that it was trained on.
struct RunFacts {
  Fitted fitted;
  std::string held_out_fingerprint;  ///< Of what `eval` defaults to; empty if there is none.
  BackendChoices choices;
  /// The absolute paths of the files that it was made from, which no output may replace.
  Paths sources;
  /// Of the training data, as the baseline of explanations. Null if there is none.
  Json typical_row;
  /// It belongs to the weights as training left them. Null if there is none.
  std::shared_ptr<const Calibration> calibration;
};

Json to_json(const RunFacts& facts);
/// The tokenizers that it lists are read from the run.
RunFacts facts_from_json(const Json& json, const std::filesystem::path& run);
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

/// Those of a run, given the run or its own file of weights. Nothing for any other file.
std::optional<RunFacts> facts_of_weights(const std::filesystem::path& file_or_run);
/// Likewise, what the run has fitted.
std::optional<Fitted> preprocessing_of(const std::filesystem::path& file_or_run);

/// The weights of a safetensors file, of a sharded checkpoint or of a run, read on demand.
ArraySource open_weights(const std::filesystem::path& file_or_run);

/// Gives the model those weights, as `LoadedModel::load` does.
Diagnostics load_weights(LoadedModel& loaded, const std::filesystem::path& file_or_run,
                         LoadOptions options = {});

}  // namespace dagweft
