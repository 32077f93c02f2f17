#include <dagweft/api/jobs/sweep/sweep_folder.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/support/file.hpp>
#include <dagweft/support/version.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

constexpr int64_t sweep_version = 1;
constexpr std::string_view trial_prefix = "trial-";
constexpr const char* best_draft = "best.partial";

/// What the folder holds under the names that a sweep writes, its record aside.
std::vector<fs::path> sweep_results_in(const fs::path& folder) {
  std::vector<fs::path> results;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    const bool is_trial =
        name.starts_with(trial_prefix) &&
        name.find_first_not_of("0123456789", trial_prefix.size()) == std::string::npos;
    if (is_trial || name == sweep_files::best || name == best_draft || name == sweep_files::page)
      results.push_back(entry.path());
  }
  return results;
}

void require_same_sweep(const fs::path& folder, const SweepRecord& begun, const SweepRecord& now) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(
        Code::resume, fmt::format("cannot resume `{}`: {}", folder.string(), cause), {},
        fmt::format("replace it with {}, or choose another folder", vocabulary().overwrite));
  };
  for (const Member& part : now.identity) {
    if (begun.identity[part.key] != part.value)
      refuse(fmt::format("it began with another {}", part.key));
  }
  if (std::ranges::mismatch(begun.values, now.values).in1 != begun.values.end())
    refuse(fmt::format("its {} trials are not the first of these", begun.values.size()));
}

void remove_results(const fs::path& folder, const Paths& inputs) {
  const std::vector<fs::path> results = sweep_results_in(folder);
  for (const fs::path& result : results) {
    for (const fs::path& input : inputs) {
      if (!lies_within(input, result)) continue;
      throw Error(Code::unsafe_output,
                  fmt::format("the sweep reads `{}`, which replacing `{}` would remove",
                              input.string(), folder.string()),
                  {}, "choose another folder");
    }
  }
  for (const fs::path& result : results) remove_all(result);
}

}  // namespace

std::string trial_name(size_t index) { return fmt::format("{}{:02}", trial_prefix, index + 1); }

std::optional<SweepRecord> read_sweep(const fs::path& folder) {
  const fs::path file = folder / sweep_files::record;
  if (std::error_code absent; !is_regular_file(file, absent)) return std::nullopt;
  const Json json = parse_json({file.string(), read_file(file, max_json_bytes)});
  require_readable_version("the sweep", json["version"], sweep_version);
  if (!json["identity"].is_object() || !json["values"].is_list() || !json["best"].is_text() ||
      !json["first_round"].is_integer() || json["first_round"].integer() < 1) {
    throw Error(Code::run, fmt::format("`{}` is damaged, or not a sweep's", file.string()), {},
                "choose another folder");
  }
  return SweepRecord{json["identity"].object(), json["values"].list(),
                     json["first_round"].integer(), json["best"].text()};
}

void require_room_for_sweep(const SweepRequest& request) {
  const std::string folder = request.folder;
  if (read_sweep(folder)) {
    if (request.resume || request.overwrite) return;
    throw Error(Code::run, fmt::format("`{}` already holds a sweep", folder), {},
                fmt::format("continue it with {}, replace it with {}, or choose another folder",
                            vocabulary().resume, vocabulary().overwrite));
  }
  if (!has_run_facts(folder) && sweep_results_in(folder).empty()) return;
  throw Error(
      Code::run,
      fmt::format("`{}` is not a sweep, but has files of the names that a sweep would write",
                  folder),
      {}, "choose another folder");
}

SweepFolder::SweepFolder(const SweepRequest& request, SweepRecord record, const Paths& inputs)
    : folder_(request.folder), lock_(folder_), record_(std::move(record)) {
  require_room_for_sweep(request);  // Another process may have held the lock meanwhile.
  if (const std::optional<SweepRecord> begun = read_sweep(folder_); begun && request.resume) {
    require_same_sweep(folder_, *begun, record_);
    record_.first_round = begun->first_round;
    record_.best = begun->best;
  } else {
    remove_results(folder_, inputs);
  }
  write();
}

void SweepFolder::conclude(const std::vector<Trial>& ranking) {
  if (record_.best != ranking[0].name) remove_all(folder_ / sweep_files::best);
  record_.best = ranking[0].name;
  record_.ranking.clear();
  for (const Trial& trial : ranking) record_.ranking.emplace_back(to_json(trial));
  write();
}

void SweepFolder::copy_best() const {
  if (exists(folder_ / sweep_files::best)) return;
  const fs::path draft = folder_ / best_draft;
  remove_all(draft);
  copy(folder_ / record_.best, draft, fs::copy_options::recursive);
  remove(draft / sweep_files::trial);
  move_file(draft, folder_ / sweep_files::best);
}

void SweepFolder::write() const {
  write_file(folder_ / sweep_files::record,
             to_pretty_string(Object{{"version", sweep_version},
                                     {"best", record_.best},
                                     {"ranking", record_.ranking},
                                     {"values", record_.values},
                                     {"first_round", record_.first_round},
                                     {"identity", record_.identity}}));
}

}  // namespace dagweft
