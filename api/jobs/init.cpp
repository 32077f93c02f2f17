#include <dagweft/api/jobs/init.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/jobs/init_from.hpp>
#include <dagweft/data/sources/open.hpp>
#include <dagweft/data/tables/setting_error.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/ir/model/format.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/run/output_file.hpp>

namespace dagweft {
namespace {

/// What the overrides say of `data.table`, which is needed before there is a model.
Json table_format_of(const InitRequest& request) {
  Document given{Object{{"data", Object()}}};
  for (const std::string& assignment : request.overrides) {
    if (assignment.starts_with("data.table")) apply_override(given, assignment);
  }
  Diagnostics diagnostics;
  const Object data = read_fields(given.root["data"], data_fields(), "`data`", diagnostics);
  if (has_errors(diagnostics)) throw Error(diagnostics);
  return data["table"];
}

Starter starter_for(const InitRequest& request, const Listener& listener) {
  std::optional<Document> pretrained;
  if (!request.from.empty()) pretrained = open_pretrained(request.from, listener);
  Starter starter = make_starter({.data = request.data,
                                  .target = request.target,
                                  .excluded = request.excluded,
                                  .categorical = request.categorical,
                                  .task = request.task,
                                  .group = request.group,
                                  .time = request.time,
                                  .horizon = request.horizon,
                                  .directory = request.file.parent_path(),
                                  .table_format = table_format_of(request),
                                  .note = [&](const std::string& line) { listener.note(line); },
                                  .pretrained = pretrained,
                                  .table = request.table});
  if (pretrained)
    refer_to_pretrained(starter.model.object(), *pretrained, request.from,
                        request.file.parent_path());
  return starter;
}

Document overridden_model(const Starter& starter, const InitRequest& request) {
  Document document{starter.model, request.file.empty() ? std::filesystem::current_path()
                                                        : request.file.parent_path()};
  const auto sets_validation = [](const std::string& one) {
    return one.starts_with("data.validation");
  };
  // Folds and a refit would take rows of their own.
  if (std::ranges::any_of(request.overrides, sets_validation)) {
    for (const char* key : {"folds", "refit"})
      section_in(document.root.object(), "train").erase(key);
  }
  for (const std::string& assignment : request.overrides) apply_override(document, assignment);
  return document;
}

void require_room_for_starter(const InitRequest& request) {
  if (exists(request.file) && !request.overwrite) {
    throw Error(Code::unsafe_output, request.file.string() + " exists already", {},
                fmt::format("pass {} to replace it", vocabulary().overwrite));
  }
  require_safe_output(request.file, ".json", {}, {request.data});
  require_outside_of(request.from, request.file);
}

void write_starter(const Document& document, const InitRequest& request) {
  if (request.file.has_parent_path()) create_directories(request.file.parent_path());
  // A bad cell is better found now than at the start of training.
  open_splits({build_network(document)}, document.directory,
              request.table ? std::optional(DataSource{.table = request.table}) : std::nullopt);
  write_file(request.file, format_model(document.root));
}

Diagnostics warnings_of(const std::vector<Leak>& leaks) {
  Diagnostics warnings;
  for (const Leak& leak : leaks) {
    warnings.push_back(
        {.message = fmt::format("`{}` alone gives away `{}`", leak.feature, leak.target),
         .help = fmt::format("if it is known only afterwards, leave it out with {}",
                             vocabulary().exclude),
         .severity = Severity::warning,
         .code = Code::data});
  }
  return warnings;
}

/// The reader's advice is to edit the model, and there is none yet.
Error before_any_model(const TableSettingError& error) {
  Diagnostics faults = error.diagnostics();
  faults[0].notes.emplace_back(vocabulary().table_settings);
  return Error(std::move(faults));
}

}  // namespace

InitResult init_model(const InitRequest& request, const Listener& listener) try {
  require_room_for_starter(request);
  InitResult result = draft_model(request, listener);
  write_starter(result.model, request);
  return result;
} catch (const TableSettingError& error) {
  throw before_any_model(error);
}

InitResult draft_model(const InitRequest& request, const Listener& listener) try {
  const Starter starter = starter_for(request, listener);
  return {starter.verdicts, warnings_of(starter.leaks), overridden_model(starter, request)};
} catch (const TableSettingError& error) {
  throw before_any_model(error);
}

}  // namespace dagweft
