// Reads JSON that has faults, and goes on after each as its author probably meant it.

#include <dagweft/lsp/text/syntax.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include <dagweft/lsp/text/scalars.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft::lsp {
namespace {

using enum Token::Kind;

Token::Kind closer_of(Token::Kind opener) {
  return opener == open_list ? close_list : close_object;
}

bool is_balanced(const std::vector<Token>& tokens) {
  std::vector<Token::Kind> awaited;
  for (const Token& token : tokens) {
    if (token.opens()) awaited.push_back(closer_of(token.kind));
    if (!token.closes()) continue;
    if (awaited.empty() || awaited.back() != token.kind) return false;
    awaited.pop_back();
  }
  return awaited.empty();
}

class Recovery {
 public:
  explicit Recovery(std::shared_ptr<const Source> source) : syntax_{std::move(source)} {
    for (const Token& token : tokens_of(syntax_.source->text)) {
      if (token.kind != comment) tokens_.push_back(token);
      if (token.kind != comment || syntax_.faults.size() == max_errors) continue;
      syntax_.faults.push_back({.message = "invalid JSON: JSON has no comments",
                                .span = span_of(token),
                                .code = Code::syntax,
                                .fixes = {{"Remove the comment", span_of(token), ""}}});
    }
    uses_.resize(tokens_.size());
    // Where brackets are missing, only the indentation tells which.
    follows_indent_ = !is_balanced(tokens_) && std::ranges::any_of(tokens_, &Token::indent);
    try {
      read_root();
    } catch (const GivenUp&) {
      syntax_.root = {};
    }
  }

  Syntax& syntax() { return syntax_; }

  std::optional<Caret> caret_at(uint32_t offset) const {
    size_t index = std::ranges::lower_bound(tokens_, offset, {}, &Token::begin) - tokens_.begin();
    const bool starts_word = tokens_[index].kind == word && tokens_[index].begin == offset;
    if (!starts_word && index-- == 0) return std::nullopt;
    const Token& last = tokens_[index];
    if (!uses_[index].holder) return std::nullopt;
    Caret caret{.holder = tokens_[*uses_[index].holder].begin, .token = last};
    if (last.is_scalar() && offset <= last.inner_end()) {
      caret.is_key = uses_[index].is_key;
      caret.has_colon = tokens_[index + 1].kind == colon;
      if (caret.is_key) caret.key = key_at(index);
      if (!caret.is_key && tokens_[index - 1].kind == colon) caret.key = key_at(index - 2);
      return caret;
    }
    // Right after a value, a comma must come first.
    if (offset <= last.end && (last.is_scalar() || last.closes())) return std::nullopt;
    caret.token = {.kind = word, .begin = offset, .end = offset};
    if (last.kind == colon) caret.key = key_at(index - 1);
    caret.is_key = last.kind != colon && tokens_[*uses_[index].holder].kind != open_list;
    return caret;
  }

 private:
  /// Thrown past a limit.
  struct GivenUp : std::exception {};

  struct Use {
    std::optional<size_t> holder;  ///< The first token of the object or list that goes on after it.
    bool is_key = false;
  };

  struct Container {
    size_t first;  ///< Its bracket, or the first key of an object that lacks one.
    Token::Kind closer;
    bool is_unfinished = false;
  };

  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& previous() const { return tokens_[next_ - 1]; }
  bool is_at_key() const { return peek().is_scalar() && peek(1).kind == colon; }
  Span span_of(const Token& token) const { return {syntax_.source, token.begin, token.end}; }

  const Token& take() {
    if (!open_.empty()) uses_[next_].holder = open_.back().first;
    return tokens_[next_++];
  }

  std::optional<std::string> key_at(size_t index) const {
    if (!uses_[index].is_key) return std::nullopt;
    Diagnostics ignored;
    return read_scalar(syntax_.source, tokens_[index], true, ignored).text();
  }

  void report(std::string_view cause, const Token& place, std::string help = {}, Fixes fixes = {}) {
    if (syntax_.faults.size() >= max_errors) throw GivenUp();
    syntax_.faults.push_back({.message = fmt::format("invalid JSON: {}", cause),
                              .span = span_of(place),
                              .help = std::move(help),
                              .code = Code::syntax,
                              .fixes = std::move(fixes)});
  }

  /// Then whatever else is amiss there is likely the same mistake.
  bool follows_fault() const {
    return !syntax_.faults.empty() && syntax_.faults.back().span.begin == previous().begin;
  }

  /// After the last token that is no comma.
  Fixes insertion(std::string text) const {
    const uint32_t at = tokens_[next_ - (previous().kind == comma ? 2 : 1)].end;
    return {{fmt::format("Add `{}`", text), {syntax_.source, at, at}, text}};
  }

  void report_needless(std::string_view cause, const Token& token) {
    report(cause, token, "remove it", {{"Remove it", span_of(token), ""}});
  }

  void skip_stray() {
    const Token& stray = take();
    if (stray.opens() || stray.is_scalar()) return report("unexpected text", stray);
    report_needless(fmt::format("unexpected `{}`", static_cast<char>(stray.kind)), stray);
  }

  void read_root() {
    while (peek().kind != end && !peek().opens() && !is_at_key()) skip_stray();
    if (peek().kind == end) return;
    syntax_.root = peek().kind == open_list ? read_list() : read_object();
    if (peek().kind != end) report("text follows the last bracket", peek());
  }

  Json read_value() {
    if (peek().opens()) return peek().kind == open_list ? read_list() : read_object();
    return scalar(false);
  }

  Json scalar(bool is_key) {
    if (syntax_.faults.size() >= max_errors) throw GivenUp();
    uses_[next_].is_key = is_key;
    Json value = read_scalar(syntax_.source, take(), is_key, syntax_.faults);
    if (follows_fault()) syntax_.unfinished.push_back(value.span);
    return value;
  }

  Json read_list() {
    Json::List items;
    const Span span = read_items(
        close_list, [&] { items.push_back(is_at_key() ? read_object() : read_value()); });
    Json list = std::move(items);
    list.span = span;
    return list;
  }

  Json read_object() {
    std::vector<Member> members;
    std::unordered_map<std::string, Span> keys;
    const Span span = read_items(close_object, [&] {
      std::optional<Member> member = read_member();
      open_.back().is_unfinished |= !member;
      if (!member) return;
      const auto [first, is_new] = keys.emplace(member->key, member->key_span);
      if (is_new) return members.push_back(std::move(*member));
      syntax_.faults.push_back({.message = fmt::format("the key `{}` is given twice", member->key),
                                .span = member->key_span,
                                .labels = {{first->second, "first given here"}},
                                .code = Code::syntax,
                                .fixes = removing(*member)});
    });
    Json object = Object(std::move(members));
    object.span = span;
    return object;
  }

  /// Nothing if its key or its value is lacking.
  std::optional<Member> read_member() {
    if (peek().opens()) {
      report("this value has no key", peek());
      read_value();
      return std::nullopt;
    }
    const size_t place = next_;
    const Json key = scalar(true);
    const bool is_faulty = follows_fault();
    const bool has_colon = peek().kind == colon;
    if (has_colon) take();
    const bool has_value = (peek().opens() || peek().is_scalar()) && !is_at_key() &&
                           !is_outdented() && (has_colon || !peek().starts_line);
    if (!has_value && !is_faulty) report("this key has no value", tokens_[place]);
    if (!has_value) return std::nullopt;
    if (!has_colon && !is_faulty)
      report("a colon is missing", peek(), "put a colon before it", insertion(":"));
    return Member{key.text(), read_value(), key.span};
  }

  Span read_items(Token::Kind closer, const auto& read_item) {
    if (open_.size() == max_json_depth) throw GivenUp();
    const Token& first = peek();
    if (!first.opens()) {
      report("`{` is missing", first, "put it before this key",
             {{"Add `{`", {syntax_.source, first.begin, first.begin}, "{"}});
    }
    open_.push_back({next_, closer});
    if (first.opens()) take();
    bool has_items = false;
    while (!is_left_open() && (peek().kind != closer || is_early_end())) {
      if (peek().kind == comma && has_items && previous().kind != comma) {
        take();
      } else if (peek().opens() || peek().is_scalar()) {
        if (has_items && previous().kind != comma && !follows_fault() && previous().kind != colon)
          report("a comma is missing", peek(), "put a comma before it", insertion(","));
        read_item();
        has_items = true;
      } else {
        skip_stray();
      }
    }
    return close(first);
  }

  Span close(const Token& first) {
    const bool is_closed = !is_left_open();
    if (!is_closed) report_unclosed(first);
    const bool is_unfinished = open_.back().is_unfinished || !is_closed;
    open_.pop_back();
    if (is_closed && previous().kind == comma && !follows_fault())
      report_needless("nothing follows this comma", previous());
    if (is_closed) take();
    const Span span{syntax_.source, first.begin,
                    tokens_[next_ - (previous().kind == comma ? 2 : 1)].end};
    if (is_unfinished) syntax_.unfinished.push_back(span);
    return span;
  }

  /// At the end of the text, the innermost bracket is blamed for all.
  void report_unclosed(const Token& first) {
    std::string closers(1, static_cast<char>(open_.back().closer));
    if (peek().kind == end) {
      if (std::exchange(has_reported_end_, true)) return;
      for (const Container& outer : open_ | std::views::reverse | std::views::drop(1))
        closers += static_cast<char>(outer.closer);
    }
    if (first.opens()) report("this bracket is never closed", first, {}, insertion(closers));
  }

  bool is_outdented() const {
    if (!follows_indent_ || open_.size() < 2 || !peek().starts_line || peek().kind == comma)
      return false;
    return peek().indent < tokens_[open_.back().first].indent + (peek().closes() ? 0 : 1);
  }

  /// Whether the next token belongs to something around the innermost object or list.
  bool is_left_open() const {
    const Container& inner = open_.back();
    if (peek().kind == end) return true;
    if (next_ == inner.first || open_.size() < 2) return false;
    if (is_outdented()) return true;
    const Token& first = tokens_[inner.first];
    // The items of such a one stand on lines of their own, and so does its closing bracket.
    const bool is_laid_out = tokens_[inner.first + 1].starts_line;
    if (peek().closes()) {
      return peek().kind != inner.closer && (!is_laid_out || peek().starts_line) &&
             std::ranges::count(open_, peek().kind, &Container::closer) > 0;
    }
    if (inner.closer == close_list)
      return is_at_key() && (!is_laid_out || peek().indent <= first.indent);
    return peek().kind == open_object && open_[open_.size() - 2].closer == close_list;
  }

  /// Whether the next bracket would end the whole text, although more members follow.
  bool is_early_end() const {
    return open_.size() == 1 &&
           (peek(1).kind == comma || peek(1).kind == quoted || peek(1).closes());
  }

  Syntax syntax_;
  std::vector<Token> tokens_;
  std::vector<Use> uses_;  ///< Of each token.
  size_t next_ = 0;
  std::vector<Container> open_;
  bool follows_indent_ = false;
  bool has_reported_end_ = false;
};

}  // namespace

Syntax read_syntax(Source source) {
  Diagnostics first_faults;
  try {
    Json root = parse_json(source);
    return {root.span.source, std::move(root)};
  } catch (const Error& error) {
    first_faults = error.diagnostics();
  }
  // A text that is over the limit of size is not kept.
  auto kept = first_faults[0].span.source;
  if (!kept) kept = std::make_shared<const Source>(std::move(source.name), "");
  Syntax syntax{kept};
  if (kept->text.size() <= max_recovered_bytes) syntax = std::move(Recovery(kept).syntax());
  // Without a root, the reader has given up, and the first fault tells why best.
  if (syntax.faults.empty() || syntax.root.is_null()) syntax.faults = std::move(first_faults);
  for (Diagnostic& fault : syntax.faults) fault.span.source = kept;
  std::ranges::stable_sort(syntax.faults, {},
                           [](const Diagnostic& fault) { return fault.span.begin; });
  syntax.faults.resize(std::min(syntax.faults.size(), max_errors));
  return syntax;
}

std::optional<Caret> caret_at(const Syntax& syntax, uint32_t offset) {
  if (syntax.root.is_null() || syntax.source->text.size() > max_recovered_bytes)
    return std::nullopt;
  return Recovery(syntax.source).caret_at(std::min<size_t>(offset, syntax.source->text.size()));
}

}  // namespace dagweft::lsp
