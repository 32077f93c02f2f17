#include <dagweft/ir/constraints.hpp>

#include <algorithm>

#include <dagweft/ir/sym_int.hpp>

namespace dagweft {
namespace {

using Relation = Constraint::Relation;

bool never_equal(const Dim& a, const Dim& b) {
  if (a.size == b.size) return false;
  if (a.fixed() && b.fixed()) return true;
  const SymInt difference = (a.formula() - b.formula()).without_common_factors();
  return difference.is_at_least(1) || difference.is_at_most(-1);
}

/// Whether it is a number, or a number times some names.
bool is_monomial(const SymInt& value) {
  const auto is_name = [](const auto& atom) { return atom->kind == SymInt::Atom::Kind::name; };
  return value.fixed() || (value.terms().size() == 1 && value.offset() == 0 &&
                           std::ranges::all_of(value.terms()[0].factors, is_name));
}

/// For two lengths that are not the same formula.
bool differ_by_name(const Dim& a, const Dim& b) {
  if (a.is_plain() && b.is_plain()) return true;
  return a.depends_on(batch_name) != b.depends_on(batch_name) && is_monomial(a.formula()) &&
         is_monomial(b.formula());
}

}  // namespace

bool Constraint::holds() const {
  return relation == Relation::equal ? left.size == right.size : left.size >= right.size;
}

SymInt Constraint::slack() const {
  return (left.formula() - right.formula()).without_common_factors();
}

bool Constraints::refute() {
  unmet.clear();
  return false;
}

bool Constraints::record(std::vector<Constraint> needed) {
  // This throws here, at the node, if a difference passes the limits on formulas.
  for (const Constraint& constraint : needed) constraint.slack();
  if (!std::ranges::all_of(needed, &Constraint::holds)) {
    std::erase_if(needed, [](const Constraint& constraint) { return constraint.holds(); });
    unmet = std::move(needed);
    // The layer may go on another way, which then holds only while this test fails.
    const auto [less, more] = std::minmax(
        unmet[0].left, unmet[0].right, [](const Dim& a, const Dim& b) { return a.size < b.size; });
    branch_on_at_least(less, more);
    return false;
  }
  std::ranges::move(needed, std::back_inserter(met));
  return true;
}

bool Constraints::at_least(const Dim& a, const Dim& b) {
  if (a.fixed() && b.fixed()) return a.size >= b.size || refute();
  const SymInt difference = a.formula() - b.formula();
  if (a.size >= b.size && difference.is_at_least(0)) return true;
  if (a.size < b.size && difference.is_at_most(-1)) return refute();
  return record({{a, Relation::at_least, b, origin}});
}

bool Constraints::equal(const Dim& a, const Dim& b) {
  if (a == b) return true;
  if (never_equal(a, b)) return refute();
  return record({{a, Relation::equal, b, origin}});
}

bool Constraints::match(const Dim& a, const Dim& b) {
  if (a == b) return true;
  return differ_by_name(a, b) ? refute() : equal(a, b);
}

bool Constraints::match(const Shape& a, const Shape& b) {
  if (a.size() != b.size()) return refute();
  std::vector<Constraint> needed;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] == b[axis]) continue;
    if (differ_by_name(a[axis], b[axis]) || never_equal(a[axis], b[axis])) return refute();
    needed.push_back({a[axis], Relation::equal, b[axis], origin});
  }
  return record(std::move(needed));
}

bool Constraints::within_limit(const Dim& length, int64_t limit) {
  return length.size <= limit ? branch_on_at_least(limit, length) : at_least(limit, length);
}

bool Constraints::branch_on_at_least(const Dim& a, const Dim& b) {
  if (a.size < b.size) return !branch_on_at_least(b, a + 1);
  if (!a.fixed() || !b.fixed()) guards.push_back({a, Relation::at_least, b, origin});
  return true;
}

int64_t Constraints::assume_size(const Dim& length) {
  if (!length.fixed()) assumed.push_back({length, Relation::equal, length.size, origin});
  return length.size;
}

}  // namespace dagweft
