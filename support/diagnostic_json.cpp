#include <dagweft/support/diagnostic_json.hpp>

namespace dagweft {
namespace {

/// Adds as much of the place as is known.
Object with_place(Object object, const Span& span) {
  if (!span) return object;
  object.set("file", span.source->name);
  const Position begin = position_of(*span.source, span.begin);
  if (begin.line > 0) object.set("line", begin.line);
  if (begin.column == 0) return object;
  const Position end = position_of(*span.source, span.end);
  object.set("column", begin.column);
  object.set("end_line", end.line);
  object.set("end_column", end.column);
  return object;
}

Object diagnostic_object(const Diagnostic& diagnostic) {
  const char* severity = diagnostic.severity == Severity::error ? "error" : "warning";
  Object object =
      with_place({{"severity", severity}, {"message", diagnostic.message}}, diagnostic.span);
  if (diagnostic.code != Code::none) object.set("code", to_string(diagnostic.code));
  Json::List labels;
  for (const Label& label : diagnostic.labels) {
    labels.emplace_back(with_place({{"text", label.text}}, label.span));
  }
  object.set("labels", std::move(labels));
  object.set("notes", diagnostic.notes);
  if (!diagnostic.help.empty()) object.set("help", diagnostic.help);
  return object;
}

}  // namespace

Json to_json(const Diagnostics& diagnostics) {
  Json::List list;
  for (const Diagnostic& diagnostic : diagnostics) list.emplace_back(diagnostic_object(diagnostic));
  return list;
}

}  // namespace dagweft
