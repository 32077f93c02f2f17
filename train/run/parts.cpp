#include <dagweft/train/run/parts.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/model/network.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/version.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

constexpr int64_t parts_version = 1;

std::filesystem::path parts_record(const std::filesystem::path& run) {
  return part_folder(run, "parts.json");
}

bool is_part_name(std::string_view name) {
  return name == validation_part || name == refit_part ||
         (name.starts_with("fold") && name.size() > 4 &&
          name.find_first_not_of("0123456789", 4) == std::string_view::npos);
}

}  // namespace

bool asks_for_parts(const Document& document) {
  const Json& written = document.root["train"];
  if (written.is_object() && written["folds"].is_null() && written["refit"].is_null()) return false;
  const Object train = validate(document).train;
  return train["refit"] == Json(true) || folds_of(train) > 0;
}

int64_t folds_of(const Object& train) {
  return train["folds"].is_integer() && train["folds"].integer() > 1 ? train["folds"].integer() : 0;
}

Error parts_have_changed(const std::filesystem::path& run) {
  return Error(Code::resume,
               fmt::format("cannot resume `{}`: it began with other settings of `train.folds` or "
                           "`train.refit`",
                           run.string()),
               {},
               fmt::format("replace it with {}, or choose another folder", vocabulary().overwrite));
}

std::filesystem::path part_folder(const std::filesystem::path& run, std::string_view name) {
  return run / "parts" / name;
}

bool has_parts(const std::filesystem::path& run) {
  std::error_code absent;
  return !run.empty() && is_regular_file(parts_record(run), absent);
}

std::optional<RunParts> read_parts(const std::filesystem::path& run) {
  if (!has_parts(run)) return std::nullopt;
  const std::filesystem::path file = parts_record(run);
  const Json json = parse_json({file.string(), read_file(file, max_json_bytes)});
  require_readable_version("the run's record of its parts", json["version"], parts_version);
  const Json& held_out = json["held_out"];
  const auto is_part = [](const Member& part) {
    return is_part_name(part.key) && part.value.is_text();
  };
  if (!json["model"]["train"].is_object() || !held_out.is_object() || held_out.object().empty() ||
      !std::ranges::all_of(held_out.object(), is_part)) {
    throw Error(Code::run, fmt::format("`{}` is damaged", file.string()), json.span);
  }
  return RunParts{json["model"], held_out.object()};
}

void write_parts(const std::filesystem::path& run, const RunParts& parts) {
  create_directories(parts_record(run).parent_path());
  write_file(parts_record(run), to_pretty_string(Object{{"version", parts_version},
                                                        {"held_out", parts.held_out},
                                                        {"model", parts.model}}));
}

std::vector<std::filesystem::path> part_folders(const std::filesystem::path& run) {
  std::vector<std::filesystem::path> folders;
  if (!has_parts(run)) return folders;
  for (const auto& entry : std::filesystem::directory_iterator(parts_record(run).parent_path())) {
    if (is_directory(entry.symlink_status()) && is_part_name(entry.path().filename().string()))
      folders.push_back(entry.path());
  }
  return folders;
}

void forget_parts(const std::filesystem::path& run) {
  if (!has_parts(run)) return;
  remove(parts_record(run));
  std::error_code not_empty;
  remove(parts_record(run).parent_path(), not_empty);
}

}  // namespace dagweft
