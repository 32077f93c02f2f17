#include <dagweft/ir/model/validator/arithmetic.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft::validator {
namespace {

std::string_view leading_word(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_word_letter) - text.begin());
}

struct ExpressionParser {
  std::string_view rest;
  const Span& span;
  const std::function<int64_t(std::string_view)>& value_of_var;
  bool takes_bare_words = false;
  size_t depth = 0;
  std::vector<std::string> postfix;

  int64_t whole() {
    const int64_t value = sum();
    if (!rest.empty()) refuse("an operator");
    return value;
  }

  int64_t sum() {
    int64_t value = term();
    while (true) {
      if (take("+")) {
        require_fits(__builtin_add_overflow(value, term(), &value));
        postfix.emplace_back("+");
      } else if (take("-")) {
        require_fits(__builtin_sub_overflow(value, term(), &value));
        postfix.emplace_back("-");
      } else {
        return value;
      }
    }
  }

  int64_t term() {
    int64_t value = factor();
    while (true) {
      if (take("*")) {
        require_fits(__builtin_mul_overflow(value, factor(), &value));
        postfix.emplace_back("*");
      } else if (take("//") || take("/")) {
        value = divided(value, factor()).first;
        postfix.emplace_back("/");
      } else if (take("%")) {
        value = divided(value, factor()).second;
        postfix.emplace_back("%");
      } else {
        return value;
      }
    }
  }

  int64_t factor() {
    if (++depth > max_expression_depth) {
      throw Error(fmt::format("this nests past the limit of {} levels", max_expression_depth),
                  span);
    }
    int64_t value = 0;
    if (take("-")) {
      require_fits(__builtin_sub_overflow(int64_t{0}, factor(), &value));
      postfix.insert(postfix.end(), {"-1", "*"});
    } else if (take("(")) {
      value = sum();
      if (!take(")")) refuse("`)`");
    } else if (takes_bare_words && (rest.starts_with("min(") || rest.starts_with("max("))) {
      value = extremum();
    } else if (takes_bare_words ? is_word(leading_word(rest)) : take("$")) {
      const std::string_view name = leading_word(rest);
      rest.remove_prefix(name.size());
      value = value_of_var(name);
      postfix.emplace_back(name);
    } else {
      value = literal();
      postfix.push_back(std::to_string(value));
    }
    --depth;
    return value;
  }

  int64_t extremum() {
    const bool is_smaller = take("min(");
    if (!is_smaller) take("max(");
    const int64_t first = sum();
    if (!take(",")) refuse("`,`");
    const int64_t second = sum();
    if (!take(")")) refuse("`)`");
    return is_smaller ? std::min(first, second) : std::max(first, second);
  }

  int64_t literal() {
    int64_t value = 0;
    const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    require_fits(fault == std::errc::result_out_of_range);
    if (fault != std::errc()) refuse("an integer or a var");
    rest.remove_prefix(end - rest.data());
    return value;
  }

  /// The quotient and remainder, as in Python.
  std::pair<int64_t, int64_t> divided(int64_t a, int64_t b) const {
    if (b == 0) throw Error("this divides by zero", span);
    require_fits(a == INT64_MIN && b == -1);
    const bool was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
    return was_rounded_up ? std::pair(a / b - 1, a % b + b) : std::pair(a / b, a % b);
  }

  bool take(std::string_view token) {
    while (rest.starts_with(' ')) rest.remove_prefix(1);
    if (!rest.starts_with(token)) return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void require_fits(bool overflowed) const {
    if (overflowed) throw Error("the result is too large for an integer", span);
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    const std::string place =
        rest.empty() ? "at the end" : fmt::format("at `{}`", rest.substr(0, 20));
    throw Error(fmt::format("expected {} {} of this expression", wanted, place), span,
                "an expression has integers, vars, brackets and + - * / %");
  }
};

}  // namespace

bool is_expression(std::string_view text) {
  bool has_var = false;
  while (true) {
    const size_t next = text.find_first_not_of("0123456789.+-*/%() ");
    if (next == std::string_view::npos) return has_var;
    const std::string_view name = leading_word(text.substr(next + 1));
    if (text[next] != '$' || !is_word(name)) return false;
    has_var = true;
    text.remove_prefix(next + 1 + name.size());
  }
}

int64_t evaluate_expression(std::string_view text, const Span& span,
                            const std::function<int64_t(std::string_view)>& value_of_var) {
  return ExpressionParser{text, span, value_of_var}.whole();
}

std::vector<std::string> in_postfix(std::string_view formula,
                                    const std::function<int64_t(std::string_view)>& size_of) {
  const Span nowhere;
  ExpressionParser parser{formula, nowhere, size_of, true};
  parser.whole();
  return std::move(parser.postfix);
}

Dim evaluate_formula(std::string_view text, const std::function<Dim(std::string_view)>& dim_named) {
  Dim words;  // The product of all that it names.
  const std::function<int64_t(std::string_view)> size_of = [&](std::string_view name) {
    words = words * dim_named(name);
    return dim_named(name).size;
  };
  int64_t size = 0;
  try {
    size = ExpressionParser{text, {}, size_of, true}.whole();
  } catch (const Error& error) {
    throw OpError(fmt::format("cannot work out `{}`: {}", text, error.diagnostics()[0].message));
  }
  if (!std::in_range<int32_t>(size)) throw OpError(fmt::format("finds `{}` too large", text));
  if (words.fixed()) return size;
  const bool is_product = text.find_first_of("+-/%,") == std::string_view::npos;
  if (is_product && size > 0 && words.size > 0) return words * (size / words.size);
  return {size, (words + 1).name};  // That is the name of any function of those words.
}

}  // namespace dagweft::validator
