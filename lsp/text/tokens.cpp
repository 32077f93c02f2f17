#include <dagweft/lsp/text/tokens.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

namespace dagweft::lsp {
namespace {

bool is_among(char byte, std::string_view bytes) { return bytes.find(byte) != bytes.npos; }

/// A text whose closing quote is not typed yet seems to run to the end of its line, or to the
/// opening quote of the next text. It ends before the brackets and commas that stand there.
void finish_quoted(std::string_view text, Token& token) {
  const char quote = text[token.begin];
  size_t at = token.begin + 1;
  for (; at < text.size() && text[at] != quote && !is_among(text[at], "\r\n"); ++at) {
    if (text[at] == '\\' && at + 1 < text.size() && !is_among(text[at + 1], "\r\n")) ++at;
  }
  const bool has_quote = at < text.size() && text[at] == quote;
  const char after = has_quote && at + 1 < text.size() ? text[at + 1] : ' ';
  const bool is_next_ones = std::isalpha(static_cast<unsigned char>(after)) ||
                            (is_among(text[at - 1], " ,[{") && !is_among(after, " \t\r\n,:]}\""));
  token.lacks_quote = !has_quote || is_next_ones;
  token.end = token.lacks_quote ? text.find_last_not_of(" \t,[]{}", at - 1) + 1 : at + 1;
}

void finish_token(std::string_view text, Token& token) {
  const std::string_view rest = text.substr(token.begin);
  size_t size = 1;
  if (is_among(rest[0], "\"'")) {
    token.kind = Token::Kind::quoted;
    return finish_quoted(text, token);
  }
  if (is_among(rest[0], "{}[],:")) {
    token.kind = static_cast<Token::Kind>(rest[0]);
  } else if (rest.starts_with("/*")) {
    token.kind = Token::Kind::comment;
    size = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
  } else if (rest.starts_with("//") || rest[0] == '#') {
    token.kind = Token::Kind::comment;
    size = rest.find_first_of("\r\n");
  } else {
    token.kind = Token::Kind::word;
    size = rest.find_first_of(" \t\r\n{}[],:\"");
  }
  token.end = token.begin + std::min(size, rest.size());
}

/// The bytes that the next character or escape is written in, and the bytes that it stands for.
std::pair<size_t, size_t> sizes_of_next(std::string_view written) {
  if (written[0] != '\\') return {1, 1};
  if (!written.starts_with("\\u") || written.size() < 6) return {2, 1};
  unsigned unit = 0;
  std::from_chars(written.data() + 2, written.data() + 6, unit, 16);
  if (unit >= 0xD800 && unit < 0xDC00) return {12, 4};
  return {6, unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3};
}

}  // namespace

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  Token next{.starts_line = true};
  for (; next.begin < text.size(); next.begin = next.end) {
    next.end = next.begin + 1;
    if (is_among(text[next.begin], "\r\n")) {
      next.starts_line = true;
      next.indent = 0;
    } else if (is_among(text[next.begin], " \t")) {
      next.indent += next.starts_line;
    } else {
      finish_token(text, next);
      tokens.push_back(next);
      next.starts_line = next.lacks_quote = false;
    }
  }
  tokens.push_back({.begin = next.begin, .end = next.begin});
  return tokens;
}

Span span_within(const Span& text, size_t offset, size_t size) {
  if (!text || text.begin == text.end) return text;
  const std::string_view whole = std::string_view(text.source->text).substr(0, text.end);
  uint32_t at = text.begin + is_among(whole[text.begin], "\"'");
  size_t passed = 0;
  const auto advance_to = [&](size_t wanted) {
    while (passed < wanted && at < text.end) {
      const auto [written, meant] = sizes_of_next(whole.substr(at));
      at += written;
      passed += meant;
    }
    return std::min(at, text.end);
  };
  const uint32_t begin = advance_to(offset);
  return {text.source, begin, advance_to(offset + size)};
}

}  // namespace dagweft::lsp
