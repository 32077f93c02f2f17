#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/layers/einsum.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

constexpr std::string_view ellipsis = "...";
constexpr int64_t most_einsum_operands = 32;

[[noreturn]] void refuse_equation(std::string predicate, std::string help = {}) {
  throw OpError(std::move(predicate), std::move(help), "equation");
}

bool is_subscript(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// The number of its letters.
int64_t checked_letters(const std::string& term) {
  std::string letters = term;
  if (const size_t at = term.find(ellipsis); at != std::string::npos)
    letters.erase(at, ellipsis.size());
  if (std::ranges::all_of(letters, is_subscript)) return std::ssize(letters);
  refuse_equation(
      fmt::format("cannot read the term `{}` of its equation", term),
      "a term has a letter for each axis and at most one `...`, as in `...ij,jk->...ik`");
}

/// The labels count back from the last axis of `...`, since broadcasting aligns the ends.
std::string with_ellipsis_spelt(std::string term, int64_t axes) {
  const size_t at = term.find(ellipsis);
  if (at == std::string::npos) return term;
  std::string labels;
  for (int64_t left = axes; left > 0; --left) labels += static_cast<char>(left);
  return term.replace(at, ellipsis.size(), labels);
}

std::vector<std::string> terms_between_commas(std::string_view text) {
  std::vector<std::string> terms(1);
  for (const char c : text) {
    if (c == ',') {
      terms.emplace_back();
    } else {
      terms.back() += c;
    }
  }
  return terms;
}

/// Without `->`, the result has `...` and then the letters that stand once, sorted.
std::string implicit_result(std::string all) {
  std::ranges::sort(all);
  std::string term(ellipsis);
  for (const char label : all) {
    if (is_subscript(label) && std::ranges::count(all, label) == 1) term += label;
  }
  return term;
}

void check_result(const std::string& term, const std::string& all) {
  checked_letters(term);
  for (const char letter : term) {
    if (letter == '.') continue;
    if (all.find(letter) == std::string::npos)
      refuse_equation(fmt::format("has `{}` in its result, but in no operand", letter));
    if (std::ranges::count(term, letter) > 1)
      refuse_equation(fmt::format("has `{}` twice in its result", letter));
  }
}

}  // namespace

EinsumEquation::EinsumEquation(std::string_view written, const Sizes& ranks) {
  if (std::ssize(ranks) > most_einsum_operands)
    throw OpError(fmt::format("is over the limit of {} operands", most_einsum_operands));
  std::string text(written);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::vector<std::string> terms = terms_between_commas(text.substr(0, arrow));
  if (terms.size() != ranks.size()) {
    refuse_equation(fmt::format("has {} operand{}, but its equation is for {}", ranks.size(),
                                ranks.size() == 1 ? "" : "s", terms.size()));
  }
  std::string all;
  int64_t widest_ellipsis = 0;
  for (size_t index = 0; index < terms.size(); ++index) {
    const int64_t unnamed = ranks[index] - checked_letters(terms[index]);
    if (unnamed < 0 || (unnamed > 0 && terms[index].find(ellipsis) == std::string::npos)) {
      refuse_equation(fmt::format("has the term `{}` for an operand of {} {}", terms[index],
                                  ranks[index], ranks[index] == 1 ? "axis" : "axes"),
                      "give each axis a letter, or let `...` stand for some");
    }
    all += operands.emplace_back(with_ellipsis_spelt(terms[index], unnamed));
    widest_ellipsis = std::max(widest_ellipsis, unnamed);
  }
  const std::string last =
      arrow == std::string::npos ? implicit_result(all) : text.substr(arrow + 2);
  check_result(last, all);
  result = with_ellipsis_spelt(last, widest_ellipsis);
}

}  // namespace dagweft
