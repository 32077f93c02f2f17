#include <dagweft/ir/model/validator/reporter.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/model/limits.hpp>

namespace dagweft::validator {

void Reporter::add(Diagnostic diagnostic) {
  const bool is_error = diagnostic.severity == Severity::error;
  fault_count_ += is_error;
  const Span& span = diagnostic.span;
  const Place place{span.source, span.begin, span.end};
  if (diagnostics_.size() == max_errors) return;
  if (muted_.contains(place) || !reported_.emplace(place, diagnostic.message).second) return;
  if (blamed_once_.contains(place)) hide(span);
  note_uses(diagnostic);
  if (diagnostic.code == Code::none) diagnostic.code = Code::model;
  diagnostics_.push_back(std::move(diagnostic));
  if (diagnostics_.size() < max_errors) return;
  diagnostics_.back().notes.push_back(fmt::format("checking stops after {} messages", max_errors));
  if (is_error) throw Abandoned();
}

void Reporter::add(Diagnostics diagnostics) {
  for (Diagnostic& diagnostic : diagnostics) add(std::move(diagnostic));
}

void Reporter::error(std::string message, const Span& span, std::string help) {
  add(Diagnostic{.message = std::move(message), .span = span, .help = std::move(help)});
}

void Reporter::error(Code code, std::string message, const Span& span, std::string help) {
  add(Diagnostic{
      .message = std::move(message), .span = span, .help = std::move(help), .code = code});
}

void Reporter::abandon(std::string message, const Span& span, std::string help) {
  muted_.clear();
  error(Code::limit, std::move(message), span, std::move(help));
  throw Abandoned();
}

Object Reporter::read(const Json& written, const Fields& fields, std::string_view owner) {
  Diagnostics found;
  Object checked = read_fields(written, fields, owner, found);
  add(std::move(found));
  return checked;
}

void Reporter::require_object(const Json& written, std::string_view key, std::string_view example) {
  if (written.is_object() || written.is_null()) return;
  error(fmt::format("`{}` must be an object, not {}", key, describe(written)), written.span,
        fmt::format("write it like {}", example));
}

void Reporter::hide(const Span& span) {
  if (span) muted_.emplace(span.source, span.begin, span.end);
}

void Reporter::blame_once(const Span& span) {
  if (span) blamed_once_.emplace(span.source, span.begin, span.end);
}

void Reporter::mute(const Span& span) {
  ++fault_count_;
  hide(span);
}

void Reporter::note_uses(Diagnostic& diagnostic) const {
  constexpr size_t most_notes = 4;
  for (auto holder = within; holder && diagnostic.notes.size() < most_notes;
       holder = parts_[*holder].parent) {
    const Origin& origin = *parts_[*holder].origin;
    if (parts_[*holder].kind != LayerInstance::Kind::block) continue;
    diagnostic.notes.push_back(fmt::format("in `{}`, a use of block `{}`{}{}", origin.path,
                                           origin.op, origin.span ? " at " : "",
                                           to_string(origin.span)));
  }
}

Diagnostics Reporter::sorted() const {
  static const Source nowhere;
  Diagnostics diagnostics = diagnostics_;
  std::ranges::stable_sort(diagnostics, {}, [](const Diagnostic& diagnostic) {
    const Source& source = diagnostic.span ? *diagnostic.span.source : nowhere;
    return std::tie(diagnostic.severity, source.name, source.first_line, diagnostic.span.begin);
  });
  return diagnostics;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace dagweft::validator
