// Diagnostics as a terminal shows them.

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <tuple>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/terminal_text.hpp>

namespace dagweft {
namespace {

constexpr size_t most_rendered = 100;
/// A longer line is cut down to the marks on it, with `excerpt_margin` bytes on either side.
constexpr size_t excerpt_bytes = 160;
constexpr size_t excerpt_margin = 30;

/// A stretch of one line, and the marks on it from left to right.
struct Excerpt {
  const Source* source;
  int64_t line;
  size_t line_begin;
  size_t line_end;
  std::vector<Label> marks;
};

Excerpt excerpt_at(const Span& span) {
  const std::string_view text = span.source->text;
  const size_t begin = text.substr(0, span.begin).rfind('\n') + 1;
  size_t end = std::min(text.find('\n', begin), text.size());
  if (end > begin && text[end - 1] == '\r') --end;
  return {span.source.get(), position_of(*span.source, span.begin).line, begin, end};
}

bool has_text(const Span& span) { return span && !span.source->text.empty(); }

/// The labels, and the diagnostic's own span unless a label narrows it. Its source comes first.
std::vector<Label> marks_of(const Diagnostic& diagnostic) {
  const Span& span = diagnostic.span;
  std::vector<Label> marks = diagnostic.labels;
  const bool narrowed = std::ranges::any_of(marks, [&](const Label& label) {
    return label.span.source == span.source && label.span.begin >= span.begin &&
           label.span.end <= span.end;
  });
  if (!narrowed) marks.push_back({span});
  std::erase_if(marks, [](const Label& mark) { return !has_text(mark.span); });
  std::ranges::stable_sort(marks, {}, [&](const Label& mark) {
    return std::tuple(mark.span.source != span.source, std::string_view(mark.span.source->name),
                      mark.span.begin);
  });
  return marks;
}

std::vector<Excerpt> excerpts_of(const Diagnostic& diagnostic) {
  std::vector<Excerpt> excerpts;
  const auto fits_last = [&](const Span& span) {
    if (excerpts.empty() || excerpts.back().source != span.source.get()) return false;
    const Excerpt& last = excerpts.back();
    return span.begin <= last.line_end && span.begin - last.marks[0].span.begin < excerpt_bytes;
  };
  for (Label& mark : marks_of(diagnostic)) {
    if (!fits_last(mark.span)) excerpts.push_back(excerpt_at(mark.span));
    excerpts.back().marks.push_back(std::move(mark));
  }
  return excerpts;
}

/// The bytes of the line that are shown, cut between characters.
std::pair<size_t, size_t> shown_range(const Excerpt& excerpt) {
  size_t begin = excerpt.line_begin;
  size_t end = excerpt.line_end;
  if (end - begin <= excerpt_bytes) return {begin, end};
  const size_t first = std::min<size_t>(excerpt.marks.front().span.begin, end);
  const Span& last = excerpt.marks.back().span;
  begin = first - std::min(first - begin, excerpt_margin);
  end = std::min(end, std::min<size_t>(last.end, last.begin + excerpt_margin) + excerpt_margin);
  const std::string& text = excerpt.source->text;
  while (begin < first && !starts_character(text[begin])) ++begin;
  while (end > first && !starts_character(text[end])) --end;
  return {begin, end};
}

/// The last mark's text follows its carets. Each other's stands on a row of its own, below them.
std::string render_excerpt(const Excerpt& excerpt, size_t gutter) {
  const auto [begin, end] = shown_range(excerpt);
  const std::string_view shown = std::string_view(excerpt.source->text).substr(begin, end - begin);
  const std::string_view lead = begin > excerpt.line_begin ? "..." : "";
  const auto column = [&](size_t offset) {
    return lead.size() + terminal_width(shown.substr(0, offset - begin));
  };
  const auto row = [&](std::string_view text) {
    return fmt::format("{:{}} | {}\n", "", gutter, printable(text));
  };

  std::string carets;
  std::string remarks;
  for (const Label& mark : excerpt.marks) {
    const size_t start = column(mark.span.begin);
    carets.resize(std::max(carets.size(), start), ' ');
    carets.resize(std::max({carets.size(), start + 1, column(mark.span.end)}), '^');
    if (mark.text.empty()) continue;
    if (&mark == &excerpt.marks.back()) {
      carets += " " + mark.text;
    } else {
      remarks.insert(0, row(std::string(start, ' ') + mark.text));
    }
  }
  return fmt::format("{:>{}} | {}{}{}\n{}{}", excerpt.line, gutter, lead, printable(shown),
                     end < excerpt.line_end ? "..." : "", row(carets), remarks);
}

std::string_view heading_of(const Diagnostic& diagnostic) {
  return diagnostic.severity == Severity::error ? "error: " : "warning: ";
}

std::string render_one(const Diagnostic& diagnostic) {
  const std::vector<Excerpt> excerpts = excerpts_of(diagnostic);
  size_t gutter = 1;
  for (const Excerpt& excerpt : excerpts) {
    gutter = std::max(gutter, fmt::formatted_size("{}", excerpt.line));
  }

  std::string text = fmt::format("{}{}\n", heading_of(diagnostic), printable(diagnostic.message));
  const auto add_row = [&](std::string_view lead, std::string_view rest) {
    text += fmt::format("{:{}}{}{}\n", "", gutter, lead, printable(rest));
  };
  if (diagnostic.span) add_row("--> ", to_string(diagnostic.span));
  const Source* current = diagnostic.span.source.get();
  for (const Excerpt& excerpt : excerpts) {
    if (excerpt.source != current) add_row("::: ", to_string(excerpt.marks[0].span));
    if (excerpt.source != current || &excerpt == excerpts.data()) add_row(" |", "");
    current = excerpt.source;
    text += render_excerpt(excerpt, gutter);
  }
  for (const Label& label : diagnostic.labels) {
    if (has_text(label.span) || !label.span || label.text.empty()) continue;
    const std::string place = to_string(label.span);
    if (place != to_string(diagnostic.span)) add_row(" = note: ", place + ": " + label.text);
  }
  for (const std::string& note : diagnostic.notes) add_row(" = note: ", note);
  if (!diagnostic.help.empty()) add_row(" = help: ", diagnostic.help);
  if (diagnostic.code != Code::none) add_row(" = code: ", to_string(diagnostic.code));
  return text;
}

}  // namespace

std::string to_one_message(Diagnostics diagnostics) {
  if (diagnostics.empty()) return {};
  diagnostics.back().code = Code::none;
  std::string text = render(diagnostics).substr(heading_of(diagnostics[0]).size());
  text.pop_back();
  return text;
}

std::string render(const Diagnostics& diagnostics) {
  const size_t count = std::min(diagnostics.size(), most_rendered);
  std::string text;
  for (const Diagnostic& diagnostic : std::span(diagnostics).first(count)) {
    if (!text.empty()) text += "\n";
    text += render_one(diagnostic);
  }
  if (count < diagnostics.size())
    text += fmt::format("\nand {} more\n", diagnostics.size() - count);
  return text;
}

}  // namespace dagweft
