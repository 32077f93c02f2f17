#include <dagweft/train/report/outcome.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/model/sections.hpp>
#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {
namespace {

constexpr int64_t outcome_version = 1;

bool is_list_of_lists(const Json& json) {
  return json.is_list() && std::ranges::all_of(json.list(), &Json::is_list);
}

/// Whether the page's script will find what it walks through.
bool is_assessment(const Json& json) {
  const auto is_head = [](const Json& head) {
    return is_list_of_lists(head["points"]) ||
           (is_list_of_lists(head["confusion_matrix"]) && head["classes"].is_list());
  };
  return json["heads"].is_list() && std::ranges::all_of(json["heads"].list(), is_head);
}

}  // namespace

RunOutcome outcome_of(const FitResult& result) {
  if (result.ending == Ending::interrupted) return {"interrupted", result.best_epoch};
  return {result.ending == Ending::completed ? "completed" : "stopped_early", result.best_epoch};
}

void write_outcome(const std::filesystem::path& run, const RunOutcome& outcome) {
  write_file(run / run_files::outcome, to_pretty_string(Object{{"version", outcome_version},
                                                               {"state", outcome.state},
                                                               {"best_epoch", outcome.best_epoch},
                                                               {"assessment", outcome.assessment},
                                                               {"sections", outcome.sections}}));
}

RunOutcome read_outcome(const std::filesystem::path& run) {
  const std::filesystem::path file = run / run_files::outcome;
  if (!exists(file)) return {};
  const Json json = parse_json({file.string(), read_file(file, max_json_bytes)});
  const Json& version = json["version"];
  require_readable_version("the run's outcome", version, outcome_version);
  const Json& assessment = json["assessment"];
  if (!version.is_integer() || !json["state"].is_text() || !json["best_epoch"].is_integer() ||
      !(assessment.is_null() || is_assessment(assessment))) {
    throw Error(Code::run, fmt::format("`{}` is damaged", file.string()), json.span,
                "remove it; a report needs it only for the predictions");
  }
  return {json["state"].text(), json["best_epoch"].integer(), assessment,
          members_of(json["sections"])};
}

}  // namespace dagweft
