#include <dagweft/support/fix.hpp>

#include <fmt/format.h>

#include <cctype>

namespace dagweft {
namespace {

constexpr std::string_view json_blanks = " \t\r\n";

std::string_view text_at(const Span& span) {
  if (!span || span.end > span.source->text.size()) return {};
  return std::string_view(span.source->text).substr(span.begin, span.end - span.begin);
}

size_t find_whole_word(std::string_view text, std::string_view word) {
  const auto is_letter = [&](size_t at) {
    const auto byte = static_cast<unsigned char>(at < text.size() ? text[at] : ' ');
    return byte >= 0x80 || std::isalnum(byte) || byte == '_';
  };
  const auto splits_word = [&](size_t at) { return is_letter(at - 1) && is_letter(at); };
  size_t at = text.find(word);
  while (at != std::string_view::npos && (splits_word(at) || splits_word(at + word.size())))
    at = text.find(word, at + 1);
  return at;
}

}  // namespace

Fixes respelling(const Span& span, std::string_view wrong, std::string_view right) {
  if (!text_at(span).starts_with('"')) return {};
  std::string text;
  try {
    text = parse_json({"", std::string(text_at(span))}).text();
  } catch (const Error&) {
    return {};  // It is still being typed.
  }
  const size_t at = find_whole_word(text, wrong);
  if (at == std::string::npos) return {};
  text.replace(at, wrong.size(), right);
  return {{fmt::format("Change to `{}`", text), span, to_string(Json(text))}};
}

Fixes replacing(const Json& written, const Json& value) {
  if (text_at(written.span).empty()) return {};
  return {{fmt::format("Change {} to {}", text_at(written.span), to_string(value)), written.span,
           to_string(value)}};
}

Fixes removing(const Member& member) {
  const Span& key = member.key_span;
  if (text_at(key).empty() || key.source != member.value.span.source) return {};
  const std::string& text = key.source->text;
  // The value may be that of a var, which is written elsewhere.
  const size_t colon = text.find_first_not_of(json_blanks, key.end);
  if (colon == std::string::npos ||
      text.find_first_not_of(json_blanks, colon + 1) != member.value.span.begin)
    return {};
  Span span{key.source, key.begin, member.value.span.end};
  const size_t before = text.find_last_not_of(json_blanks, span.begin - 1);
  const size_t after = text.find_first_not_of(json_blanks, span.end);
  if (after < text.size() && text[after] == ',') {
    span.end = std::min(text.find_first_not_of(json_blanks, after + 1), text.size());
  } else if (before < text.size() && text[before] == ',') {
    span.begin = before;
  }
  return {{fmt::format("Remove `{}`", member.key), span, ""}};
}

Fixes setting(const Json& object, std::string_view key, const Json& value) {
  if (!object.is_object() || !text_at(object.span).starts_with('{')) return {};
  const std::string member = fmt::format("{}: {}", to_string(Json(key)), to_string(value));
  if (const Member* present = object.object().find(key))
    return {{"Set " + member, present->value.span, to_string(value)}};
  const std::string_view text = text_at(object.span);
  if (!text.ends_with('}')) return {};
  const size_t last = text.find_last_not_of(json_blanks, text.size() - 2);
  const auto end = static_cast<uint32_t>(object.span.begin + last + 1);
  return {{"Add " + member, {object.span.source, end, end}, (last > 0 ? ", " : "") + member}};
}

Diagnostic suggesting(Diagnostic diagnostic, std::string_view word,
                      const std::vector<std::string_view>& candidates, std::string_view sigil) {
  const std::string_view meant = nearest(word, candidates);
  if (meant.empty()) return diagnostic;
  diagnostic.help = suggest(word, {meant});
  diagnostic.fixes = respelling(diagnostic.span, fmt::format("{}{}", sigil, word),
                                fmt::format("{}{}", sigil, meant));
  return diagnostic;
}

}  // namespace dagweft
