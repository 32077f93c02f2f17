// The validator's faults as the editor shows them, and their fixes.

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/lsp/features/features.hpp>

namespace dagweft::lsp {
namespace {

/// A fault, and where a file shows it.
struct ShownFault {
  const Diagnostic* fault;
  Span span;
};

/// The file's node through which it reaches a faulty node of another file. Of several uses that
/// have no result, the later ones may only follow from the first.
Span use_behind(const Span& span, const Analysis& analysis) {
  const std::vector<LayerInstance>& parts = analysis.network().parts;
  const auto faulty = std::ranges::find_if(parts, [&](const LayerInstance& part) {
    return part.outputs.empty() && contains(part.origin->span, span);
  });
  if (faulty == parts.end()) return {};
  for (std::optional<size_t> part = faulty->parent; part; part = parts[*part].parent) {
    if (lies_in(parts[*part].origin->span, analysis.file())) return parts[*part].origin->span;
  }
  return {};
}

/// The member of the file's `blocks` through which it reads the file of that span.
Span import_behind(const Span& span, Analysis& analysis) {
  if (!span || !analysis.index()) return {};
  Span last;
  // Each link comes after the one that led to its file.
  for (const BlockLink& link : analysis.index()->links()) {
    if (lies_in(link.key, analysis.file())) last = link.written.span;
    if (lies_in(link.target, span.source->name)) return last;
  }
  return {};
}

Span place_in_file(const Diagnostic& fault, Analysis& analysis) {
  if (lies_in(fault.span, analysis.file())) return fault.span;
  if (Span use = use_behind(fault.span, analysis)) return use;
  if (Span import = import_behind(fault.span, analysis)) return import;
  return {analysis.syntax().source};
}

std::vector<ShownFault> faults_shown(Buffer& buffer, Workspace& workspace) {
  Analysis& analysis = workspace.analysis(buffer);
  std::vector<ShownFault> shown;
  for (const Diagnostic& fault : analysis.diagnostics())
    shown.push_back({&fault, place_in_file(fault, analysis)});
  for (const Analysis* user : workspace.users_of(buffer)) {
    for (const Diagnostic& fault : user->diagnostics()) {
      const auto is_same = [&](const ShownFault& other) {
        return Place(other.fault->span) == fault.span && other.fault->code == fault.code;
      };
      if (lies_in(fault.span, buffer.name) && std::ranges::none_of(shown, is_same))
        shown.push_back({&fault, fault.span});
    }
  }
  return shown;
}

/// A fault of a whole object would underline all its lines, and so hide the faults within.
Span first_line_of(Span span) {
  const size_t end = span.source->text.find_first_of("\r\n", span.begin);
  span.end = std::min<size_t>(span.end, std::max<size_t>(end, span.begin + 1));
  return span;
}

Json::List related_places(const ShownFault& shown, Locator& locator) {
  std::vector<Label> labels = shown.fault->labels;
  if (Place(shown.fault->span) != shown.span)
    labels.insert(labels.begin(), {shown.fault->span, "the fault is here"});
  Json::List related;
  for (const Label& label : labels) {
    if (!label.span || label.text.empty()) continue;
    try {
      related.emplace_back(
          Object{{"location", locator.location(label.span)}, {"message", label.text}});
    } catch (const Error&) {
      continue;  // The message names the place too.
    }
  }
  return related;
}

Json protocol_diagnostic(const ShownFault& shown, Locator& locator) {
  const Diagnostic& fault = *shown.fault;
  std::string message = fault.message;
  if (fault.span && Place(fault.span) != shown.span) message += "\nat " + to_string(fault.span);
  for (const std::string& note : fault.notes) message += "\nnote: " + note;
  if (!fault.help.empty()) message += "\nhelp: " + fault.help;
  Object json{{"range", locator.range(first_line_of(shown.span))},
              {"severity", fault.severity == Severity::error ? 1 : 2},
              {"source", "dagweft"},
              {"message", message},
              {"relatedInformation", related_places(shown, locator)}};
  if (fault.code != Code::none) json.set("code", to_string(fault.code));
  return json;
}

}  // namespace

Json::List diagnostics_of(Buffer& buffer, Workspace& workspace, Locator& locator) {
  Json::List diagnostics;
  for (const ShownFault& shown : faults_shown(buffer, workspace))
    diagnostics.push_back(protocol_diagnostic(shown, locator));
  return diagnostics;
}

Json quick_fixes(const Request& request) {
  const Span asked = request.span();
  const Json& kinds = request.params["context"]["only"];
  Json::List actions;
  if (kinds.is_list() && std::ranges::count(kinds.list(), Json("quickfix")) == 0) return actions;
  for (const ShownFault& shown : faults_shown(request.buffer, request.workspace)) {
    if (shown.span.end < asked.begin || asked.end < shown.span.begin) continue;
    for (const Fix& fix : shown.fault->fixes) {
      if (is_standard_file(fix.span.source->name)) continue;
      actions.emplace_back(
          Object{{"title", fix.title},
                 {"kind", "quickfix"},
                 {"diagnostics", Json::List{protocol_diagnostic(shown, request.locator)}},
                 {"isPreferred", shown.fault->fixes.size() == 1},
                 {"edit", request.locator.workspace_edit({fix})}});
    }
  }
  return actions;
}

}  // namespace dagweft::lsp
