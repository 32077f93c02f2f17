#include <dagweft/interop/import/sym_int.hpp>

#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/refusal.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft::importer {
namespace {

int64_t checked_sum(int64_t a, int64_t b) {
  if (__builtin_add_overflow(a, b, &a)) refuse("computes an integer that overflows");
  return a;
}

int64_t checked_product(int64_t a, int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) refuse("computes an integer that overflows");
  return a;
}

/// `b` is positive.
int64_t quotient_rounded_down(int64_t a, int64_t b) { return a / b - int64_t{a % b < 0}; }

std::string bracketed(const SymInt& length) {
  const std::string text = to_string(length);
  return text.find(' ') == std::string::npos ? text : "(" + text + ")";
}

}  // namespace

struct SymInt::Quotient {
  SymInt dividend;
  int64_t divisor;
};

SymInt SymInt::of_factor(std::string factor, std::optional<int64_t> least) {
  if (factor.size() > max_formula_bytes) {
    refuse("makes a length whose formula is over the limit of {} bytes", max_formula_bytes);
  }
  SymInt result;
  result.terms_[{std::move(factor)}] = 1;
  result.least_ = least;
  return result;
}

SymInt SymInt::named(std::string word) { return of_factor(std::move(word), 1); }

int64_t SymInt::value() const {
  if (!fixed()) refuse("needs a fixed number where it has `{}`", to_string(*this));
  return offset_;
}

std::string SymInt::word() const {
  const std::string text = to_string(*this);
  return is_word(text) ? text : "";
}

std::optional<int64_t> SymInt::least() const {
  int64_t at_ones = offset_;
  for (const auto& [factors, coefficient] : terms_) {
    if (coefficient < 0 || !std::ranges::all_of(factors, is_word)) return least_;
    at_ones = checked_sum(at_ones, coefficient);
  }
  return fixed() ? offset_ : std::max(at_ones, least_.value_or(at_ones));
}

bool SymInt::is_at_least(int64_t bound) const { return least() >= bound; }

SymInt SymInt::as_extent() const {
  SymInt result = *this;
  if (!is_at_least(1)) result.least_ = 1;
  return result;
}

std::optional<std::pair<std::string, SymInt>> SymInt::root() const {
  // No named dimension is 0, so one that all terms have can be divided out.
  for (const std::string& factor : terms_.size() > 1 ? terms_.begin()->first : Factors()) {
    if (!is_word(factor)) continue;
    if (const std::optional<SymInt> rest = exactly_over(named(factor))) return rest->root();
  }
  const auto is_one_word = [](const auto& term) {
    return term.first.size() == 1 && is_word(term.first[0]);
  };
  if (fixed() || !std::ranges::all_of(terms_, is_one_word)) return std::nullopt;
  const auto& [first, coefficient] = *terms_.begin();
  const auto& [last, other] = *terms_.rbegin();
  if (terms_.size() == 2 && offset_ == 0 && checked_sum(coefficient, other) == 0) {
    if (last[0] == batch_name) return std::pair(first[0], named(last[0]));
    return std::pair(last[0], named(first[0]));
  }
  const int64_t target = checked_product(offset_, -1);
  if (terms_.size() > 1 || target % coefficient != 0 || target / coefficient < 1) return {};
  return std::pair(first[0], SymInt(target / coefficient));
}

std::map<SymInt::Factors, int64_t> SymInt::all_terms() const {
  std::map<Factors, int64_t> terms = terms_;
  if (offset_ != 0) terms[{}] = offset_;
  return terms;
}

void SymInt::add_term(const Factors& factors, int64_t coefficient) {
  int64_t& total = factors.empty() ? offset_ : terms_[factors];
  total = checked_sum(total, coefficient);
  if (total == 0) terms_.erase(factors);
  if (terms_.size() > max_formula_terms || factors.size() > max_formula_terms) {
    refuse("makes a length whose formula is over the limit of {} terms", max_formula_terms);
  }
}

SymInt operator+(const SymInt& a, const SymInt& b) {
  if (a.fixed() && b.fixed()) return checked_sum(a.offset_, b.offset_);
  if (a.fixed()) return b + a;
  SymInt sum = a;
  for (const auto& [factors, coefficient] : b.all_terms()) sum.add_term(factors, coefficient);
  sum.least_.reset();
  if (a.least() && b.least()) sum.least_ = checked_sum(*a.least(), *b.least());
  if (!b.fixed()) sum.quotient_.reset();
  return sum;
}

SymInt operator-(const SymInt& a, const SymInt& b) { return a + b * SymInt(-1); }

SymInt operator*(const SymInt& a, const SymInt& b) {
  if (a.fixed() && b.fixed()) return checked_product(a.offset_, b.offset_);
  if (a == 1 || b == 1) return a == 1 ? b : a;
  SymInt result;
  for (const auto& [left, x] : a.all_terms()) {
    for (const auto& [right, y] : b.all_terms()) {
      SymInt::Factors factors;
      std::ranges::merge(left, right, std::back_inserter(factors));
      result.add_term(factors, checked_product(x, y));
    }
  }
  result.least_.reset();
  if (a.is_at_least(0) && b.is_at_least(0)) result.least_ = checked_product(*a.least(), *b.least());
  return result;
}

SymInt SymInt::over_number(int64_t divisor) const {
  if (fixed()) return quotient_rounded_down(offset_, divisor);
  if (divisor == 1) return *this;
  SymInt result;
  if (quotient_) {
    result = (quotient_->dividend + SymInt(offset_) * quotient_->divisor) /
             checked_product(divisor, quotient_->divisor);
  } else {
    SymInt rest = offset_ % divisor + (offset_ % divisor < 0 ? divisor : 0);
    result = quotient_rounded_down(offset_, divisor);
    for (const auto& [factors, coefficient] : terms_) {
      const bool divides = coefficient % divisor == 0;
      (divides ? result : rest).add_term(factors, divides ? coefficient / divisor : coefficient);
    }
    if (!rest.fixed()) {
      SymInt part = of_factor(fmt::format("({} / {})", bracketed(rest), divisor), std::nullopt);
      part.quotient_ = std::make_shared<const Quotient>(Quotient{rest, divisor});
      result = part + result;
    }
  }
  result.least_.reset();
  if (least()) result.least_ = quotient_rounded_down(*least(), divisor);
  return result;
}

std::optional<SymInt> SymInt::exactly_over(const SymInt& divisor) const {
  if (*this == divisor) return 1;
  if (divisor.terms_.size() > 1 || divisor.offset_ != 0) return std::nullopt;
  const auto& [common, number] = *divisor.terms_.begin();
  SymInt result;
  for (const auto& [factors, coefficient] : all_terms()) {
    if (!std::ranges::includes(factors, common)) return std::nullopt;
    Factors rest;
    std::ranges::set_difference(factors, common, std::back_inserter(rest));
    result.add_term(rest, coefficient);
  }
  result.least_.reset();
  return result / number;
}

SymInt operator/(const SymInt& a, const SymInt& b) {
  if (b == 0) refuse("divides by zero");
  if (b.fixed()) return b.offset_ > 0 ? a.over_number(b.offset_) : (0 - a) / (0 - b);
  if (const std::optional<SymInt> exact = a.exactly_over(b)) return *exact;
  std::optional<int64_t> least;
  if (a.is_at_least(0) && b.is_at_least(1)) least = 0;
  return SymInt::of_factor(fmt::format("({} / {})", bracketed(a), bracketed(b)), least);
}

// An absent bound compares as the lowest, as both of these need.

SymInt smaller(const SymInt& a, const SymInt& b) {
  if ((b - a).is_at_least(0)) return a;
  if ((a - b).is_at_least(0)) return b;
  return SymInt::of_factor(fmt::format("min({}, {})", to_string(a), to_string(b)),
                           std::min(a.least(), b.least()));
}

SymInt larger(const SymInt& a, const SymInt& b) {
  if ((a - b).is_at_least(0)) return a;
  if ((b - a).is_at_least(0)) return b;
  return SymInt::of_factor(fmt::format("max({}, {})", to_string(a), to_string(b)),
                           std::max(a.least(), b.least()));
}

std::string to_string(const SymInt& length) {
  std::string text;
  const auto append = [&](int64_t coefficient, std::vector<std::string> factors) {
    const std::string digits = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    if (digits != "1" || factors.empty()) factors.insert(factors.begin(), digits);
    if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
    if (text.empty() && coefficient < 0) text = "-";
    text += fmt::format("{}", fmt::join(factors, " * "));
  };
  for (const auto& [factors, coefficient] : length.terms_) append(coefficient, factors);
  if (length.offset_ != 0 || length.fixed()) append(length.offset_, {});
  return text;
}

SymInt product_of(std::span<const SymInt> lengths) {
  SymInt result = 1;
  for (const SymInt& length : lengths) result = result * length;
  return result;
}

Lengths lengths_of(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

bool all_fixed(const Lengths& lengths) { return std::ranges::all_of(lengths, &SymInt::fixed); }

Sizes values_of(const Lengths& lengths) {
  Sizes sizes;
  for (const SymInt& length : lengths) sizes.push_back(length.value());
  return sizes;
}

std::string to_string(const Lengths& lengths) {
  std::vector<std::string> texts;
  for (const SymInt& length : lengths) texts.push_back(to_string(length));
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

Json written(const SymInt& length) {
  return length.fixed() ? Json(length.value()) : Json(to_string(length));
}

Json written(const Lengths& lengths) {
  Json::List items;
  for (const SymInt& length : lengths) items.push_back(written(length));
  return items;
}

}  // namespace dagweft::importer
