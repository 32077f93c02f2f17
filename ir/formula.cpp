#include <dagweft/ir/formula.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

std::string_view leading_word(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_word_letter) - text.begin());
}

/// A var's name at the start of the text, with the index that may follow it: `depths[2]`.
std::string_view leading_var(std::string_view text) {
  const size_t open = leading_word(text).size();
  const size_t close = text.find_first_not_of("0123456789", open + 1);
  const bool has_index =
      close < text.size() && close > open + 1 && text[open] == '[' && text[close] == ']';
  return text.substr(0, has_index ? close + 1 : open);
}

/// Recursive descent. Words are either vars, which start with `$`, or named dimensions.
struct Parser {
  std::string_view rest;
  Span span;
  std::function<SymInt(std::string_view)> value_of_word;
  bool takes_bare_words = false;
  size_t depth = 0;

  SymInt whole() {
    SymInt value = sum();
    if (!rest.empty()) refuse("an operator");
    return value;
  }

  SymInt sum() {
    SymInt value = term();
    while (true) {
      if (take("+")) {
        value = combined(std::plus(), value, term());
      } else if (take("-")) {
        value = combined(std::minus(), value, term());
      } else {
        return value;
      }
    }
  }

  SymInt term() {
    SymInt value = factor();
    while (true) {
      if (take("*")) {
        value = combined(std::multiplies(), value, factor());
      } else if (take("//") || take("/")) {
        value = combined(std::divides(), value, divisor());
      } else if (take("%")) {
        value = combined(std::modulus(), value, divisor());
      } else {
        return value;
      }
    }
  }

  SymInt divisor() {
    SymInt value = factor();
    if (value == 0) throw Error("this divides by zero", span);
    return value;
  }

  SymInt factor() {
    // Graphs store formulas as text, so any that a SymInt can hold must be read again.
    const size_t most = takes_bare_words ? max_formula_bytes : max_expression_depth;
    if (++depth > most)
      throw Error(fmt::format("this nests past the limit of {} levels", most), span);
    SymInt value;
    if (take("-")) {
      value = combined(std::minus(), 0, factor());
    } else if (take("(")) {
      value = sum();
      if (!take(")")) refuse("`)`");
    } else if (takes_bare_words && (rest.starts_with("min(") || rest.starts_with("max("))) {
      value = extremum();
    } else if (takes_bare_words ? is_word(leading_word(rest)) : take("$")) {
      const std::string_view name = takes_bare_words ? leading_word(rest) : leading_var(rest);
      rest.remove_prefix(name.size());
      value = value_of_word(name);
    } else {
      value = literal();
    }
    --depth;
    return value;
  }

  SymInt extremum() {
    const bool is_smaller = take("min(");
    if (!is_smaller) take("max(");
    const SymInt first = sum();
    if (!take(",")) refuse("`,`");
    const SymInt second = sum();
    if (!take(")")) refuse("`)`");
    return is_smaller ? smaller(first, second) : larger(first, second);
  }

  int64_t literal() {
    int64_t value = 0;
    const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (fault == std::errc::result_out_of_range) refuse_as_too_large();
    if (fault != std::errc()) refuse("an integer or a var");
    rest.remove_prefix(end - rest.data());
    return value;
  }

  SymInt combined(const auto& operation, const SymInt& a, const SymInt& b) const {
    try {
      return operation(a, b);
    } catch (const OpError& error) {
      if (a.fixed() && b.fixed()) refuse_as_too_large();
      throw Error("this " + error.message, span);
    }
  }

  bool take(std::string_view token) {
    while (rest.starts_with(' ')) rest.remove_prefix(1);
    if (!rest.starts_with(token)) return false;
    rest.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void refuse_as_too_large() const {
    throw Error("the result is too large for an integer", span);
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    const std::string place =
        rest.empty() ? "at the end" : fmt::format("at `{}`", rest.substr(0, 20));
    throw Error(fmt::format("expected {} {} of this expression", wanted, place), span,
                "an expression has integers, vars, brackets and + - * / %");
  }
};

}  // namespace

bool is_word_letter(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x80 || std::isalnum(byte) || letter == '_';
}

bool is_word(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') &&
         std::ranges::all_of(text, is_word_letter);
}

SymInt parse_formula(std::string_view text,
                     const std::function<void(std::string_view)>& check_name) {
  const auto named = [&](std::string_view name) {
    if (check_name) check_name(name);
    return SymInt::named(std::string(name));
  };
  return Parser{.rest = text, .value_of_word = named, .takes_bare_words = true}.whole();
}

std::optional<Comparison> as_comparison(std::string_view text) {
  for (const std::string_view relation : {" == ", " != ", " < ", " <= ", " > ", " >= "}) {
    const size_t place = text.find(relation);
    if (place == std::string_view::npos) continue;
    return Comparison{.left = text.substr(0, place),
                      .right = text.substr(place + relation.size()),
                      .if_less = relation[1] == '<' || relation[1] == '!',
                      .if_equal = relation[2] == '=' && relation[1] != '!',
                      .if_greater = relation[1] == '>' || relation[1] == '!'};
  }
  return std::nullopt;
}

bool is_expression(std::string_view text) {
  std::string sides;
  if (const std::optional<Comparison> comparison = as_comparison(text)) {
    text = sides = fmt::format("{} {}", comparison->left, comparison->right);
  }
  bool has_var = false;
  while (true) {
    const size_t next = text.find_first_not_of("0123456789.+-*/%() ");
    if (next == std::string_view::npos) return has_var;
    const std::string_view name = leading_word(text.substr(next + 1));
    if (text[next] != '$' || !is_word(name)) return false;
    has_var = true;
    text.remove_prefix(next + 1 + leading_var(text.substr(next + 1)).size());
  }
}

int64_t evaluate_expression(std::string_view text, const Span& span,
                            const std::function<int64_t(std::string_view)>& value_of_var) {
  return Parser{text, span, value_of_var}.whole().value();
}

}  // namespace dagweft
