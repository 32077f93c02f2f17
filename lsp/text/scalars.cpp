#include <dagweft/lsp/text/scalars.hpp>

#include <algorithm>
#include <cctype>
#include <optional>

#include <dagweft/support/fix.hpp>

namespace dagweft::lsp {
namespace {

bool needs_no_decoding(std::string_view text) {
  return std::ranges::all_of(text,
                             [](char byte) { return byte >= ' ' && byte < 0x7F && byte != '\\'; });
}

/// Nothing where there is no telling, as for half a number.
std::optional<Json> meaning_of_word(std::string_view word) {
  const std::pair<std::string_view, Json> foreign[] = {
      {"True", true}, {"False", false}, {"None", {}}, {"Infinity", "inf"}, {"-Infinity", "-inf"}};
  for (const auto& [theirs, ours] : foreign) {
    if (word == theirs) return ours;
  }
  constexpr std::string_view opening = "“";
  constexpr std::string_view closing = "”";
  if (word.starts_with(opening) && word.ends_with(closing))
    return word.substr(opening.size(), word.size() - opening.size() - closing.size());
  if (std::isalpha(static_cast<unsigned char>(word[0])) || word[0] == '$') return word;
  return std::nullopt;
}

}  // namespace

Json read_scalar(const std::shared_ptr<const Source>& source, const Token& token, bool is_key,
                 Diagnostics& faults) {
  const std::string_view text = source->text;
  const std::string_view written = text.substr(token.begin, token.end - token.begin);
  const Span span{source, token.begin, token.end};
  Json value = text.substr(token.inner_begin(), token.inner_end() - token.inner_begin());
  value.span = span;
  Diagnostic fault{.span = span, .code = Code::syntax};
  if (token.lacks_quote) {
    fault.message = "invalid JSON: missing closing quote";
    fault.fixes = {{"Add the quote", {source, token.end, token.end}, {written[0]}}};
    faults.push_back(std::move(fault));
    return value;
  }
  if (written[0] == '"' && needs_no_decoding(written)) return value;
  try {
    Json read = parse_json({"", std::string(written)});
    read.span = span;
    if (read.is_text() || !is_key) return read;
    fault.message = "invalid JSON: a key must be text";
  } catch (const Error& error) {
    fault.message = error.diagnostics()[0].message;
    fault.help = error.diagnostics()[0].help;
  }
  std::optional<Json> meant =
      token.kind == Token::Kind::word ? meaning_of_word(written) : std::nullopt;
  if (written[0] == '\'' || (is_key && written[0] != '"' && !(meant && meant->is_text())))
    meant = value;
  if (meant) {
    fault.fixes = replacing(value, *meant);
    value = *meant;
    value.span = span;
  }
  faults.push_back(std::move(fault));
  return value;
}

}  // namespace dagweft::lsp
