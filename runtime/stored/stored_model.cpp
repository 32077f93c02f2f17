#include <dagweft/runtime/stored/stored_model.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/model/sections.hpp>
#include <dagweft/runtime/calibration/calibration.hpp>
#include <dagweft/runtime/stored/migration.hpp>
#include <dagweft/runtime/stored/tokenizer_copies.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/version.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

constexpr int64_t run_version = 2;

Json load_facts(const std::filesystem::path& run) {
  const std::filesystem::path file = run / run_files::facts;
  return parse_json({file.string(), read_file(file, max_json_bytes)});
}

void require_run(const std::filesystem::path& folder, std::string help) {
  if (exists(folder / run_files::model)) return;
  throw Error(Code::run,
              fmt::format("the folder `{}` is not a run: it has no `{}`", folder.string(),
                          run_files::model),
              {}, std::move(help));
}

std::filesystem::path weights_of_run(const std::filesystem::path& run) {
  if (exists(run / run_files::weights)) return run / run_files::weights;
  require_run(run, "name the .safetensors file itself");
  throw Error(
      Code::run, fmt::format("the run `{}` has no `{}`", run.string(), run_files::weights), {},
      fmt::format("if its training was cut off, train it again with {}", vocabulary().resume));
}

/// A folder is a run, or a checkpoint as Hugging Face lays them out.
std::filesystem::path weights_in(const std::filesystem::path& folder) {
  for (const char* name : {"model.safetensors.index.json", "model.safetensors"}) {
    if (!exists(folder / run_files::weights) && exists(folder / name)) return folder / name;
  }
  return weights_of_run(folder);
}

std::filesystem::path weights_file(const std::filesystem::path& file_or_run) {
  return is_directory(file_or_run) ? weights_in(file_or_run) : file_or_run;
}

}  // namespace

bool has_run_facts(const std::filesystem::path& folder) try {
  if (!is_regular_file(folder / run_files::facts)) return false;
  const Json facts = load_facts(folder);
  return facts["version"].is_integer() && facts["held_out"].is_text() &&
         facts["preprocessing"].is_object();
} catch (const Error&) {
  return false;
}

RunFacts facts_from_json(const Json& json, const std::filesystem::path& run) try {
  const Json& version = json["version"];
  require_readable_version("this run", version, run_version);
  const Json& budget = json["memory_budget"];
  const Json& ranks = json["ranks"];
  const std::span<const Json> sources = items_of(json["sources"]);
  if (!version.is_integer() || !json["held_out"].is_text() || !budget.is_integer() ||
      !ranks.is_integer() || !std::ranges::all_of(sources, &Json::is_text)) {
    throw Error(Code::run, fmt::format("`{}` is damaged", json.span.source->name), json.span);
  }
  RunFacts facts{fitted_from_json(json["preprocessing"]),
                 json["held_out"].text(),
                 {tuning_from_json(json["tuning"]), budget.integer(), ranks.integer()}};
  for (const Json& source : sources) facts.sources.insert(source.text());
  facts.typical_row = json["typical_row"];
  if (const Json& stored = json["calibration"]; !stored.is_null())
    facts.calibration = std::make_shared<const Calibration>(calibration_from_json(stored));
  facts.fitted.tokenizers = read_copies(json["tokenizers"], run);
  return facts;
} catch (Error& error) {
  error.classify(Code::run);
  throw;
}

Json to_json(const RunFacts& facts) {
  Fitted fitted = facts.fitted;
  fitted.tokenizers.clear();
  Object object{{"version", run_version},
                {"held_out", facts.held_out_fingerprint},
                {"tuning", to_json(facts.choices.tuning)},
                {"memory_budget", facts.choices.memory_budget},
                {"ranks", facts.choices.ranks},
                {"sources", std::vector<std::string>(facts.sources.begin(), facts.sources.end())},
                {"preprocessing", to_json(fitted)}};
  if (facts.calibration) object.set("calibration", to_json(*facts.calibration));
  if (!facts.typical_row.is_null()) object.set("typical_row", facts.typical_row);
  if (!facts.fitted.tokenizers.empty())
    object.set("tokenizers", list_copies(facts.fitted.tokenizers));
  return object;
}

std::string fingerprint_of(const std::optional<Dataset>& data) {
  return data ? fmt::format("{:016x}", data->fingerprint()) : "";
}

std::filesystem::path StoredModel::weights() const {
  if (!run.empty()) return weights_of_run(run);
  throw Error(Code::run, "this needs a run, which has weights, but was given a model file", {},
              fmt::format("make a run with {}", vocabulary().make_run));
}

StoredModel open_model(const std::filesystem::path& path,
                       const std::vector<std::string>& overrides) {
  std::error_code unreadable;  // Then reading it as a file says why.
  StoredModel stored;
  if (is_directory(path, unreadable)) {
    require_run(path,
                fmt::format("{} makes a run, and `dagweft init` a model", vocabulary().make_run));
    stored.run = path;
    stored.document = load_document(path / run_files::model);
    if (exists(path / run_files::facts)) {
      const Json facts = load_facts(path);
      stored.facts = facts_from_json(facts, path);
      if (facts["version"] == Json(1)) keep_momentum_constant(stored.document);
    } else if (exists(path / run_files::metrics) || exists(path / run_files::checkpoint)) {
      // Without that file, classes and scales would silently differ from those of training.
      throw Error(Code::run,
                  fmt::format("the run `{}` has lost its `{}`", path.string(), run_files::facts));
    }
  } else {
    stored.document = load_document(path);
    stored.facts.sources = {absolute(path)};
  }
  for (const std::string& assignment : overrides) apply_override(stored.document, assignment);
  return stored;
}

std::optional<RunFacts> facts_of_weights(const std::filesystem::path& file_or_run) {
  std::error_code absent;  // Then loading the weights says so.
  std::filesystem::path run = canonical(file_or_run, absent);
  if (!absent && run.filename() == run_files::weights) run = run.parent_path();
  if (absent || !is_directory(run) || !has_run_facts(run)) return std::nullopt;
  return facts_from_json(load_facts(run), run);
}

std::optional<Fitted> preprocessing_of(const std::filesystem::path& file_or_run) {
  std::optional<RunFacts> facts = facts_of_weights(file_or_run);
  return facts ? std::optional(std::move(facts->fitted)) : std::nullopt;
}

ArraySource open_weights(const std::filesystem::path& file_or_run) {
  const std::filesystem::path file = weights_file(file_or_run);
  if (file.string().ends_with(".index.json")) return source_of_shards(file);
  try {
    return source_of(file);
  } catch (const Error& error) {
    if (file.extension() == ".safetensors" || !exists(file)) throw;
    Diagnostics faults = error.diagnostics();
    faults.back().help =
        "PyTorch writes safetensors with `safetensors.torch.save_file(model.state_dict(), FILE)`";
    throw Error(std::move(faults));
  }
}

Diagnostics load_weights(LoadedModel& loaded, const std::filesystem::path& file_or_run,
                         LoadOptions options) try {
  const std::filesystem::path file = weights_file(file_or_run);
  options.source_name = fmt::format("`{}`", file.string());
  return loaded.load(open_weights(file), options);
} catch (Error& error) {
  error.classify(Code::weights);
  throw;
}

}  // namespace dagweft
