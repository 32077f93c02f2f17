#include <dagweft/ir/sym_int.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

using Atom = SymInt::Atom;
using Factors = SymInt::Factors;
using Term = SymInt::Term;

/// The lowest integer counts as an overflow, so that every number can be negated.
int64_t checked(bool overflowed, int64_t result) {
  if (overflowed || result == INT64_MIN) throw OpError("computes an integer that overflows");
  return result;
}

int64_t checked_sum(int64_t a, int64_t b) {
  const bool overflowed = __builtin_add_overflow(a, b, &a);
  return checked(overflowed, a);
}

int64_t checked_product(int64_t a, int64_t b) {
  const bool overflowed = __builtin_mul_overflow(a, b, &a);
  return checked(overflowed, a);
}

bool is_before(const Factors::value_type& a, const Factors::value_type& b) {
  return a->text < b->text;
}

/// The graded lexicographic order of monomials, which polynomial division needs.
bool comes_first(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return a.size() > b.size();
  return std::ranges::lexicographical_compare(a, b, is_before);
}

bool is_same(const Factors& a, const Factors& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return x->text == y->text; });
}

/// The atom that is all of a value but its offset; null if there is more to it.
const Atom* sole_atom(const SymInt& value) {
  if (value.terms().size() != 1) return nullptr;
  const Term& term = value.terms()[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
}

std::string quotient_text(const SymInt& a, const SymInt& b) {
  const auto written = [](const SymInt& value, bool is_plain) {
    return is_plain ? to_string(value) : "(" + to_string(value) + ")";
  };
  return written(a, a.fixed() || (a.terms().size() == 1 && a.offset() == 0)) + " / " +
         written(b, b.fixed() || !b.word().empty());
}

/// Without its sign. A quotient needs brackets beside another factor, or after a leading minus.
std::string term_text(const Term& term, bool is_first) {
  std::vector<std::string> factors;
  if (std::abs(term.coefficient) != 1)
    factors.push_back(std::to_string(std::abs(term.coefficient)));
  const bool is_alone =
      factors.empty() && term.factors.size() == 1 && (term.coefficient > 0 || !is_first);
  for (const auto& atom : term.factors) {
    const bool needs_brackets = atom->kind == Atom::Kind::quotient && !is_alone;
    factors.push_back(needs_brackets ? "(" + atom->text + ")" : atom->text);
  }
  return fmt::format("{}", fmt::join(factors, " * "));
}

std::optional<int64_t> value_at(const Atom& atom, const DimensionSizes& sizes) {
  if (atom.kind == Atom::Kind::name) {
    const auto found = sizes.find(atom.text);
    return found == sizes.end() ? std::nullopt : std::optional(found->second);
  }
  const std::optional<int64_t> a = atom.left.at(sizes);
  const std::optional<int64_t> b = atom.right.at(sizes);
  if (!a || !b) return std::nullopt;
  if (atom.kind == Atom::Kind::min) return std::min(a, b);
  if (atom.kind == Atom::Kind::max) return std::max(a, b);
  return *b == 0 ? std::nullopt : std::optional(floor_quotient(*a, *b));
}

}  // namespace

SymInt SymInt::of_atom(Atom atom) {
  if (atom.text.size() > max_formula_bytes) {
    throw OpError(fmt::format("makes a length whose formula is over the limit of {} bytes",
                              max_formula_bytes));
  }
  SymInt result;
  result.terms_.push_back({1, {std::make_shared<const Atom>(std::move(atom))}});
  return result;
}

SymInt SymInt::of_terms(const std::vector<Term>& terms) {
  SymInt sum;
  for (const Term& term : terms) sum.add_term(term);
  return sum;
}

SymInt SymInt::named(std::string word) {
  return of_atom({.kind = Atom::Kind::name, .text = std::move(word), .least = 1});
}

int64_t SymInt::value() const {
  if (fixed()) return offset_;
  throw OpError(fmt::format("needs a fixed number where it has `{}`", to_string(*this)));
}

const std::string& SymInt::word() const {
  static const std::string none;
  const Atom* atom = sole_atom(*this);
  return atom && offset_ == 0 && atom->kind == Atom::Kind::name ? atom->text : none;
}

std::set<std::string> SymInt::names() const {
  std::set<std::string> found;
  for (const Term& term : terms_) {
    for (const auto& atom : term.factors) {
      if (atom->kind == Atom::Kind::name) found.insert(atom->text);
      found.merge(atom->left.names());
      found.merge(atom->right.names());
    }
  }
  return found;
}

bool SymInt::depends_on(std::string_view name) const {
  return std::ranges::any_of(terms_, [&](const Term& term) {
    return std::ranges::any_of(term.factors, [&](const auto& atom) {
      return atom->text == name || atom->left.depends_on(name) || atom->right.depends_on(name);
    });
  });
}

bool SymInt::is_multiple_of(std::string_view name) const {
  return !fixed() && offset_ == 0 && std::ranges::all_of(terms_, [&](const Term& term) {
    return std::ranges::any_of(term.factors, [&](const auto& atom) { return atom->text == name; });
  });
}

std::optional<int64_t> SymInt::at(const DimensionSizes& sizes) const {
  int64_t sum = offset_;
  for (const Term& term : terms_) {
    int64_t value = term.coefficient;
    for (const auto& atom : term.factors) {
      const std::optional<int64_t> factor = value_at(*atom, sizes);
      if (!factor || __builtin_mul_overflow(value, *factor, &value)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, value, &sum) || sum == INT64_MIN) return std::nullopt;
  }
  return sum;
}

bool SymInt::operator==(const SymInt& other) const {
  return offset_ == other.offset_ &&
         std::ranges::equal(terms_, other.terms_, [](const Term& a, const Term& b) {
           return a.coefficient == b.coefficient && is_same(a.factors, b.factors);
         });
}

std::vector<Term> SymInt::terms_with_offset() const {
  std::vector<Term> terms = terms_;
  if (offset_ != 0) terms.push_back({offset_});
  return terms;
}

void SymInt::add_term(const Term& term) {
  if (term.factors.empty()) {
    offset_ = checked_sum(offset_, term.coefficient);
    return;
  }
  auto place = std::ranges::lower_bound(terms_, term.factors, comes_first, &Term::factors);
  if (place == terms_.end() || !is_same(place->factors, term.factors)) {
    place = terms_.insert(place, {0, term.factors});
  }
  place->coefficient = checked_sum(place->coefficient, term.coefficient);
  if (place->coefficient == 0) terms_.erase(place);
  if (std::max(terms_.size(), term.factors.size()) > max_formula_terms) {
    throw OpError(fmt::format("makes a length whose formula is over the limit of {} terms",
                              max_formula_terms));
  }
}

SymInt operator+(const SymInt& a, const SymInt& b) {
  SymInt sum = a;
  for (const Term& term : b.terms_) sum.add_term(term);
  if (__builtin_add_overflow(a.offset_, b.offset_, &sum.offset_)) checked(true, 0);
  sum.known_least_.reset();
  if (!a.known_least_ && !b.known_least_) return sum;
  const std::optional<int64_t> x = a.least();
  const std::optional<int64_t> y = b.least();
  if (x && y) sum.known_least_ = checked_sum(*x, *y);
  return sum;
}

SymInt operator-(const SymInt& a, const SymInt& b) { return a + b * -1; }

SymInt operator*(const SymInt& a, const SymInt& b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (a.fixed() && b.fixed()) return checked_product(a.offset_, b.offset_);
  SymInt result;
  const std::vector<Term> others = b.terms_with_offset();
  for (const Term& left : a.terms_with_offset()) {
    for (const Term& right : others) {
      Term term{checked_product(left.coefficient, right.coefficient)};
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), is_before);
      result.add_term(term);
    }
  }
  const int64_t x = a.least().value_or(-1);
  const int64_t y = b.least().value_or(-1);
  if (x >= 0 && y >= 0) result.known_least_ = checked_product(x, y);
  return result;
}

/// The greatest common divisor of the coefficients and the offset.
int64_t SymInt::common_number() const {
  int64_t common = checked(false, offset_);
  for (const Term& term : terms_) common = std::gcd(common, term.coefficient);
  return std::abs(common);
}

/// Whole multiples of the divisor move out of the quotient, and what stays is in lowest terms. A
/// quotient of a quotient becomes one, so a chain of strides gives one division.
SymInt SymInt::over_number(int64_t divisor) const {
  SymInt whole = floor_quotient(offset_, divisor);
  SymInt rest;
  for (const Term& term : terms_) {
    if (term.coefficient % divisor == 0) {
      whole.add_term({term.coefficient / divisor, term.factors});
    } else {
      rest.add_term(term);
    }
  }
  if (rest.fixed()) return whole;
  const int64_t common = std::gcd(rest.common_number(), divisor);
  for (Term& term : rest.terms_) term.coefficient /= common;
  rest.offset_ = (offset_ % divisor + (offset_ % divisor < 0 ? divisor : 0)) / common;
  divisor /= common;

  const Atom* inner = sole_atom(rest);
  if (inner && inner->kind == Atom::Kind::quotient && inner->right.fixed()) {
    return whole + (inner->left + rest.offset_ * inner->right) / (inner->right * divisor);
  }
  const auto divided = [&](std::optional<int64_t> bound) {
    return bound ? std::optional(floor_quotient(*bound, divisor)) : std::nullopt;
  };
  return whole + of_atom({Atom::Kind::quotient, quotient_text(rest, divisor), rest, divisor,
                          divided(rest.least()), divided(rest.most())});
}

/// Long division of polynomials. Nothing if it leaves a remainder.
std::optional<SymInt> SymInt::exactly_over(const SymInt& divisor) const {
  const Term& leading = divisor.terms_[0];
  SymInt quotient;
  SymInt rest = *this;
  for (size_t step = 0; step < max_formula_terms && !rest.fixed(); ++step) {
    const Term& next = rest.terms_[0];
    if (next.coefficient % leading.coefficient != 0 ||
        !std::ranges::includes(next.factors, leading.factors, is_before)) {
      return std::nullopt;
    }
    Term part{next.coefficient / leading.coefficient};
    std::ranges::set_difference(next.factors, leading.factors, std::back_inserter(part.factors),
                                is_before);
    quotient.add_term(part);
    rest = rest - of_terms({part}) * divisor;
  }
  return rest == 0 ? std::optional(quotient) : std::nullopt;
}

SymInt operator/(const SymInt& a, const SymInt& b) {
  if (b == 0) throw OpError("divides by zero");
  if (b == 1) return a;
  if (b.fixed() && b.offset_ < 0) return (0 - a) / (0 - b);
  if (b.fixed()) {
    SymInt quotient = a.over_number(b.offset_);
    if (a.known_least_) quotient.known_least_ = floor_quotient(*a.known_least_, b.offset_);
    return quotient;
  }
  const int64_t common = b.common_number();
  if (const std::optional<SymInt> exact = a.exactly_over(b / common)) return *exact / common;
  Atom quotient{Atom::Kind::quotient, quotient_text(a, b), a, b};
  if (a.is_at_least(0) && b.is_at_least(1)) quotient.least = 0;
  return SymInt::of_atom(std::move(quotient));
}

SymInt operator%(const SymInt& a, const SymInt& b) { return a - b * (a / b); }

namespace {

/// The operands are put in one order, with a number last.
Atom extremum(Atom::Kind kind, SymInt a, SymInt b) {
  if (std::pair(a.fixed(), to_string(a)) > std::pair(b.fixed(), to_string(b))) std::swap(a, b);
  const char* function = kind == Atom::Kind::min ? "min" : "max";
  return {kind, fmt::format("{}({}, {})", function, to_string(a), to_string(b)), a, b};
}

}  // namespace

SymInt smaller(const SymInt& a, const SymInt& b) {
  if (a.fixed() && b.fixed()) return std::min(a.offset_, b.offset_);
  if ((b - a).is_at_least(0)) return a;
  if ((a - b).is_at_least(0)) return b;
  Atom atom = extremum(Atom::Kind::min, a, b);
  atom.least = std::min(a.least(), b.least());
  atom.most = a.most() && b.most() ? std::min(a.most(), b.most()) : std::max(a.most(), b.most());
  return SymInt::of_atom(std::move(atom));
}

SymInt larger(const SymInt& a, const SymInt& b) {
  if (a.fixed() && b.fixed()) return std::max(a.offset_, b.offset_);
  if ((a - b).is_at_least(0)) return a;
  if ((b - a).is_at_least(0)) return b;
  Atom atom = extremum(Atom::Kind::max, a, b);
  atom.least = std::max(a.least(), b.least());
  if (a.most() && b.most()) atom.most = std::max(a.most(), b.most());
  return SymInt::of_atom(std::move(atom));
}

SymInt SymInt::without_common_factors() const {
  if (fixed()) return *this;
  for (const auto& atom : terms_[0].factors) {
    if (atom->kind != Atom::Kind::name || !is_multiple_of(atom->text)) continue;
    return (*this / named(atom->text)).without_common_factors();
  }
  return *this / common_number();
}

std::string to_string(const SymInt& value) {
  if (value.fixed()) return std::to_string(value.offset());
  std::string text;
  for (const Term& term : value.terms()) {
    const bool is_first = text.empty();
    if (term.coefficient < 0) text += is_first ? "-" : " - ";
    if (term.coefficient > 0 && !is_first) text += " + ";
    text += term_text(term, is_first);
  }
  if (value.offset() == 0) return text;
  const std::string number = std::to_string(value.offset());
  return value.offset() < 0 ? text + " - " + number.substr(1) : text + " + " + number;
}

}  // namespace dagweft
