#include <dagweft/train/run/stored_model.hpp>

#include <fmt/format.h>

#include <dagweft/ir/file.hpp>
#include <dagweft/ir/version.hpp>

namespace dagweft {
namespace {

constexpr int64_t run_version = 1;

RunFacts read_facts(const std::filesystem::path& file) {
  const Json json = parse_json({file.string(), read_file(file, max_json_bytes)});
  const Json& version = json["version"];
  require_readable_version("this run", version, run_version);
  const Json& budget = json["memory_budget"];
  const Json& ranks = json["ranks"];
  if (!version.is_integer() || !json["held_out"].is_text() || !budget.is_integer() ||
      !ranks.is_integer()) {
    throw Error(fmt::format("`{}` is damaged", file.string()), json.span);
  }
  return {fitted_from_json(json["preprocessing"]),
          json["held_out"].text(),
          {tuning_from_json(json["tuning"]), budget.integer(), ranks.integer()}};
}

void require_run(const std::filesystem::path& folder, std::string help) {
  if (exists(folder / run_files::model)) return;
  throw Error(fmt::format("the folder `{}` is not a run: it has no `{}`", folder.string(),
                          run_files::model),
              {}, std::move(help));
}

std::filesystem::path weights_of_run(const std::filesystem::path& run) {
  if (exists(run / run_files::weights)) return run / run_files::weights;
  require_run(run, "name the .safetensors file itself");
  throw Error(fmt::format("the run `{}` has no `{}`", run.string(), run_files::weights), {},
              "if its training was cut off, finish it with `train --resume`");
}

ArraySource open_weights(const std::filesystem::path& file) {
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

}  // namespace

Json to_json(const RunFacts& facts) {
  return Object{{"version", run_version},
                {"held_out", facts.held_out_fingerprint},
                {"tuning", to_json(facts.choices.tuning)},
                {"memory_budget", facts.choices.memory_budget},
                {"ranks", facts.choices.ranks},
                {"preprocessing", to_json(facts.fitted)}};
}

std::string fingerprint_of(const std::optional<Dataset>& data) {
  return data ? fmt::format("{:016x}", data->fingerprint()) : "";
}

std::filesystem::path StoredModel::weights() const {
  if (!run.empty()) return weights_of_run(run);
  throw Error("this needs a run, which has weights, but was given a model file", {},
              "make a run with `dagweft train MODEL --out RUN`");
}

StoredModel open_model(const std::filesystem::path& path,
                       const std::vector<std::string>& overrides) {
  std::error_code unreadable;  // Then reading it as a file says why.
  StoredModel stored;
  if (is_directory(path, unreadable)) {
    require_run(path, "`dagweft train MODEL --out RUN` makes a run, and `dagweft init` a model");
    stored.run = path;
    stored.document = load_document(path / run_files::model);
    if (exists(path / run_files::facts)) {
      stored.facts = read_facts(path / run_files::facts);
    } else if (exists(path / run_files::metrics) || exists(path / run_files::checkpoint)) {
      // Without it, classes and scales would silently be others than in training.
      throw Error(fmt::format("the run `{}` has lost its `{}`", path.string(), run_files::facts));
    }
  } else {
    stored.document = load_document(path);
  }
  for (const std::string& assignment : overrides) apply_override(stored.document, assignment);
  return stored;
}

void require_no_run_file(const std::filesystem::path& file) {
  using namespace run_files;
  std::error_code absent;
  const std::filesystem::path folder = canonical(file, absent).parent_path();
  if (absent || !exists(folder / model) || !exists(folder / weights)) return;
  for (const char* own : {model, weights, facts, metrics, checkpoint, previous_checkpoint}) {
    if (!equivalent(file, folder / own, absent)) continue;
    throw Error(fmt::format("`{}` is part of a run, and would be lost", file.string()), {},
                "write to another file");
  }
}

Diagnostics load_weights(Instance& instance, const std::filesystem::path& file_or_run,
                         LoadOptions options) {
  const std::filesystem::path file =
      is_directory(file_or_run) ? weights_of_run(file_or_run) : file_or_run;
  options.source_name = fmt::format("`{}`", file.string());
  return instance.load(open_weights(file), options);
}

}  // namespace dagweft
