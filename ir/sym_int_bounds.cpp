// What can be proved about the range of a SymInt. Every answer is sound, and some truths are
// missed.

#include <algorithm>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/sym_int.hpp>

namespace dagweft {
namespace {

using Atom = SymInt::Atom;
using Term = SymInt::Term;
using Bound = std::optional<int64_t>;

bool has_no_negative_factor(const Term& term) {
  return std::ranges::all_of(term.factors, [](const auto& atom) { return atom->least >= 0; });
}

/// Interval arithmetic: the lowest value of the sum, or else its highest.
Bound bound_of_sum(const SymInt& value, bool lowest) {
  int64_t sum = value.offset();
  for (const Term& term : value.terms()) {
    if (term.factors.size() > 1 && !has_no_negative_factor(term)) return std::nullopt;
    int64_t extreme = term.coefficient;
    for (const auto& atom : term.factors) {
      const Bound& factor = (term.coefficient > 0) == lowest ? atom->least : atom->most;
      if (!factor || __builtin_mul_overflow(extreme, *factor, &extreme)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, extreme, &sum)) return std::nullopt;
  }
  return sum;
}

/// The term with the longest atom that can be replaced by its operands; null if there is none.
const Term* term_to_open(const SymInt& value) {
  const Term* longest = nullptr;
  for (const Term& term : value.terms()) {
    const Atom& atom = *term.factors[0];
    if (term.factors.size() > 1 || atom.kind == Atom::Kind::name) continue;
    if (atom.kind == Atom::Kind::quotient && !atom.right.fixed()) continue;
    if (!longest || atom.text.size() > longest->factors[0]->text.size()) longest = &term;
  }
  return longest;
}

}  // namespace

Bound SymInt::least() const { return std::max(bound_of_sum(*this, true), known_least_); }

Bound SymInt::most() const { return bound_of_sum(*this, false); }

/// Intervals cannot show that `time - time / 2` is positive. So where they fail, this replaces one
/// quotient, minimum or maximum by what its operands say of it, and tries again.
bool SymInt::proves_at_least(int64_t bound, int& steps_left) const {
  if (least() >= bound) return true;
  const Term* term = term_to_open(*this);
  if (!term || --steps_left < 0) return false;
  const Atom& atom = *term->factors[0];
  const int64_t factor = term->coefficient;
  const SymInt rest = *this - of_terms({*term}) - bound;
  if (atom.kind == Atom::Kind::quotient) {
    // For q = a / d, a - d + 1 <= d * q <= a. A multiple of d that is above -d is not negative.
    const SymInt scaled = factor < 0 ? atom.left : atom.left - atom.right + 1;
    return (atom.right * rest + factor * scaled)
        .proves_at_least(1 - atom.right.offset_, steps_left);
  }
  const auto holds_with = [&](const SymInt& operand) {
    return (rest + factor * operand).proves_at_least(0, steps_left);
  };
  const bool needs_both = (atom.kind == Atom::Kind::min) == (factor > 0);
  return needs_both ? holds_with(atom.left) && holds_with(atom.right)
                    : holds_with(atom.left) || holds_with(atom.right);
}

bool SymInt::is_at_least(int64_t bound) const {
  int steps_left = 32;
  try {
    return proves_at_least(bound, steps_left);
  } catch (const OpError&) {
    return false;  // The proof outgrew the limits on formulas.
  }
}

bool SymInt::is_at_most(int64_t bound) const { return (bound - *this).is_at_least(0); }

bool SymInt::is_nondecreasing() const {
  const auto rises = [](const auto& atom) {
    if (atom->kind == Atom::Kind::quotient && !atom->right.fixed()) return false;
    return atom->left.is_nondecreasing() && atom->right.is_nondecreasing();
  };
  return std::ranges::all_of(terms_, [&](const Term& term) {
    return term.coefficient > 0 && std::ranges::all_of(term.factors, rises) &&
           (term.factors.size() == 1 || has_no_negative_factor(term));
  });
}

SymInt SymInt::as_extent() const {
  SymInt result = *this;
  if (!fixed() && least() < 1) result.known_least_ = 1;
  return result;
}

}  // namespace dagweft
