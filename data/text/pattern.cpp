#include <dagweft/data/text/pattern.hpp>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <utility>

#include <dagweft/data/text/unicode.hpp>

namespace dagweft::tokenizers {
namespace {

constexpr int64_t max_steps_per_byte = 1000;

template <auto Free>
struct Freed {
  void operator()(auto* pointer) const { Free(pointer); }
};

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string pcre_message(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

bool is_script(std::string_view name) {
  const std::string probe = fmt::format(R"(\p{{sc:{}}})", name);
  int fault = 0;
  size_t place = 0;
  const std::unique_ptr<pcre2_code, Freed<pcre2_code_free>> code(
      pcre2_compile(code_units(probe), probe.size(), PCRE2_UTF, &fault, &place, nullptr));
  return code != nullptr;
}

/// Tokenizers are written for Oniguruma. This is PCRE2's spelling of an escape, such as `\w`.
std::string escape_for_pcre(std::string_view escape) {
  static const std::string word = R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\xB2\xB3\xB9\xBC-\xBE])";
  switch (escape[1]) {
    case 's': return R"(\p{White_Space})";
    case 'S': return R"(\P{White_Space})";
    case 'w': return word;
    case 'W': return "[^" + word + "]";
    case 'b': return fmt::format("(?:(?<={0})(?!{0})|(?<!{0})(?={0}))", word);
    case 'B': return fmt::format("(?:(?<={0})(?={0})|(?<!{0})(?!{0}))", word);
    case 'h': return "[0-9A-Fa-f]";
    case 'H': return "[^0-9A-Fa-f]";
    case 'v': return R"(\x0B)";
    case 'u': return fmt::format(R"(\x{{{}}})", escape.substr(2));
    default: break;
  }
  // By a script's bare name, PCRE2 also means the characters that it shares with others.
  if (escape.size() > 4 && escape[1] != 'x' && is_script(escape.substr(3, escape.size() - 4))) {
    return fmt::format("{}sc:{}", escape.substr(0, 3), escape.substr(3));
  }
  return std::string(escape);
}

size_t escape_size(std::string_view rest) {
  if (rest[1] == 'u') return std::min<size_t>(6, rest.size());
  const bool has_braces =
      rest.starts_with("\\p{") || rest.starts_with("\\P{") || rest.starts_with("\\x{");
  return has_braces && rest.find('}') != std::string_view::npos ? rest.find('}') + 1 : 2;
}

std::string expression_for_pcre(std::string_view rest, const Span& span) {
  std::string result;
  while (!rest.empty()) {
    // Oniguruma gives these another meaning, or none.
    for (const std::string_view other : {"(?m", "(?im", "(*", "\\Q", "\\K", "\\C", "}+"}) {
      if (!rest.starts_with(other)) continue;
      throw Error(Code::data, fmt::format("`{}` in a regular expression is not supported", other),
                  span);
    }
    const size_t size = rest[0] == '\\' && rest.size() > 1 ? escape_size(rest) : 1;
    result += size == 1 ? std::string(1, rest[0]) : escape_for_pcre(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  return result;
}

/// The work that is left for one text. PCRE2's own limit starts anew at each place in it.
struct StepBudget {
  int64_t steps;
  int64_t position = 0;

  static int spend(pcre2_callout_block* block, void* data) {
    StepBudget& budget = *static_cast<StepBudget*>(data);
    const auto position = static_cast<int64_t>(block->current_position);
    budget.steps -= 1 + std::abs(position - std::exchange(budget.position, position));
    return budget.steps < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
  }
};

/// What one thread needs for matching.
struct Matcher {
  Matcher() {
    if (!data || !context) throw std::bad_alloc();
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    pcre2_set_match_limit(context.get(), UINT32_MAX);
  }

  std::unique_ptr<pcre2_match_data, Freed<pcre2_match_data_free>> data{
      pcre2_match_data_create(1, nullptr)};
  std::unique_ptr<pcre2_match_context, Freed<pcre2_match_context_free>> context{
      pcre2_match_context_create(nullptr)};
  std::unique_ptr<pcre2_jit_stack, Freed<pcre2_jit_stack_free>> stack{
      pcre2_jit_stack_create(32 << 10, 4 << 20, nullptr)};
};

class Regex {
 public:
  /// `span` is given for an expression from a file, whose steps are then counted.
  Regex(std::string_view expression, const Span& span) : place_(span ? to_string(span) : "") {
    const std::string spelt = expression_for_pcre(expression, span);
    const uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_ALT_EXTENDED_CLASS |
                             PCRE2_NEVER_BACKSLASH_C | (span ? PCRE2_AUTO_CALLOUT : 0);
    int fault = 0;
    size_t at = 0;
    code_.reset(pcre2_compile(code_units(spelt), spelt.size(), options, &fault, &at, nullptr),
                Freed<pcre2_code_free>());
    if (!code_) {
      throw Error(Code::data, "this regular expression is not supported: " + pcre_message(fault),
                  span);
    }
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
  }

  void operator()(std::string_view text, const OnMatch& on_match) const {
    thread_local const Matcher matcher;
    StepBudget budget{max_steps_per_byte * (std::ssize(text) + 100)};
    size_t last_end = std::string_view::npos;
    for (size_t at = 0; at <= text.size() && !text.empty();) {
      pcre2_set_callout(matcher.context.get(), StepBudget::spend, &budget);
      const int result = pcre2_match(code_.get(), code_units(text), text.size(), at,
                                     PCRE2_NO_UTF_CHECK, matcher.data.get(), matcher.context.get());
      if (result == PCRE2_ERROR_NOMATCH) return;
      if (result < 0) {
        throw Error(Code::data, fmt::format("the regular expression at {} fails on this text: {}",
                                            place_, pcre_message(result)));
      }
      const size_t begin = pcre2_get_ovector_pointer(matcher.data.get())[0];
      const size_t end = pcre2_get_ovector_pointer(matcher.data.get())[1];
      if (end == last_end) {
        at += at < text.size() ? character_size(text[at]) : 1;
        continue;
      }
      at = last_end = end;
      on_match(begin, end);
    }
  }

 private:
  std::string place_;
  std::shared_ptr<pcre2_code> code_;
};

}  // namespace

Pattern character_pattern(bool (*test)(char32_t)) {
  return [test](std::string_view text, const OnMatch& on_match) {
    for (size_t at = 0; at < text.size(); at += character_size(text[at])) {
      if (test(character_at(text, at))) on_match(at, at + character_size(text[at]));
    }
  };
}

Pattern literal_pattern(std::string literal) {
  if (literal.empty()) return regex_pattern("");
  return [literal = std::move(literal)](std::string_view text, const OnMatch& on_match) {
    for (size_t at = 0; (at = text.find(literal, at)) != std::string_view::npos;) {
      on_match(at, at + literal.size());
      at += literal.size();
    }
  };
}

Pattern regex_pattern(std::string_view expression) { return Regex(expression, {}); }

Pattern pattern_in(const Json& json) {
  const Section section(json);
  if (!section["String"].is_null()) return literal_pattern(token_in(section["String"]));
  return Regex(token_in(section.required("Regex")), section["Regex"].span);
}

void require_within(size_t size, size_t limit) {
  if (size <= limit) return;
  throw Error(Code::data,
              "the tokenizer makes this text over 64 times as long, which is the limit");
}

std::string replace_matches(std::string_view text, const Pattern& pattern, std::string_view content,
                            size_t limit) {
  std::string result;
  size_t done = 0;
  pattern(text, [&](size_t begin, size_t end) {
    result.append(text.substr(done, begin - done)).append(content);
    require_within(result.size(), limit);
    done = end;
  });
  return result.append(text.substr(done));
}

}  // namespace dagweft::tokenizers
