// Turns the candidates for a place into edits of whatever is typed there.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <dagweft/ir/formula.hpp>
#include <dagweft/lsp/features/candidates.hpp>
#include <dagweft/lsp/features/features.hpp>

namespace dagweft::lsp {
namespace {

/// What a candidate replaces, and what is written around its text.
struct Insertion {
  Span span;
  std::string before;
  std::string after;
};

/// It starts within an opening quote, since editors match the candidates with what it replaces.
Insertion whole_token(const Caret& caret, const std::shared_ptr<const Source>& source) {
  const Token& token = caret.token;
  const std::string colon = caret.is_key && !caret.has_colon ? ": " : "";
  if (token.kind != Token::Kind::quoted || source->text[token.begin] != '"')
    return {{source, token.begin, token.end}, "\"", "\"" + colon};
  if (colon.empty() && !token.lacks_quote)
    return {{source, token.inner_begin(), token.inner_end()}};
  return {{source, token.inner_begin(), token.end}, "", "\"" + colon};
}

/// The var that is being typed in an expression such as `4 * $wi`.
std::optional<Insertion> var_within(const Span& text, uint32_t offset) {
  const std::string& letters = text.source->text;
  uint32_t begin = offset;
  while (begin > text.begin && is_word_letter(letters[begin - 1])) --begin;
  if (begin == text.begin || letters[begin - 1] != '$') return std::nullopt;
  uint32_t end = offset;
  while (end < text.end && is_word_letter(letters[end])) ++end;
  return Insertion{{text.source, begin - 1, end}};
}

Json completion_items(const Candidates& candidates, const Insertion& insertion,
                      const Request& request) {
  const Json range = request.locator.range(insertion.span);
  std::set<std::string_view> seen;
  Json::List items;
  for (const Candidate& candidate : candidates) {
    const bool is_in_quotes = insertion.before.empty();
    if ((is_in_quotes && !candidate.is_text) || !seen.insert(candidate.text).second) continue;
    const std::string quoted = to_string(Json(candidate.text));
    const std::string text =
        insertion.before + quoted.substr(1, quoted.size() - 2) + insertion.after;
    Object item{{"label", candidate.text},
                {"kind", static_cast<int>(candidate.kind)},
                {"sortText", fmt::format("{:07}", items.size())},
                {"filterText", candidate.text},
                {"textEdit",
                 Object{{"range", range}, {"newText", candidate.is_text ? text : candidate.text}}}};
    if (!candidate.detail.empty()) item.set("detail", candidate.detail);
    if (!candidate.doc.empty()) item.set("documentation", request.markup(candidate.doc));
    items.emplace_back(std::move(item));
  }
  return items;
}

}  // namespace

Json completion(const Request& request) {
  const Syntax& syntax = request.analysis.syntax();
  const uint32_t offset = request.offset();
  const std::optional<Caret> caret = caret_at(syntax, offset);
  const Scope* top = request.analysis.top();
  const auto holder = caret && top ? holder_at(syntax.root, *top, caret->holder) : std::nullopt;
  if (!holder) return {};
  Insertion insertion = whole_token(*caret, syntax.source);
  if (caret->is_key) {
    Candidates keys = key_candidates(*holder, request.analysis);
    std::erase_if(keys, [&](const Candidate& key) {
      return key.text != caret->key && members_of(*holder->json).find(key.text);
    });
    return completion_items(keys, insertion, request);
  }
  const Slot slot =
      caret->key ? slot_in(holder->slot, *holder->json, *caret->key) : slot_of_items(holder->slot);
  const Span inner{syntax.source, caret->token.inner_begin(), caret->token.inner_end()};
  if (std::optional<Insertion> var = slot.takes_vars ? var_within(inner, offset) : std::nullopt) {
    const bool is_alone = var->span.begin == inner.begin && var->span.end == inner.end;
    return completion_items(var_candidates(slot), is_alone ? insertion : *var, request);
  }
  const std::string typed = syntax.source->text.substr(inner.begin, offset - inner.begin);
  return completion_items(value_candidates(slot, typed, request.analysis), insertion, request);
}

}  // namespace dagweft::lsp
