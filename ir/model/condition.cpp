#include <dagweft/ir/model/condition.hpp>

#include <fmt/format.h>

#include <numeric>

namespace dagweft {
namespace {

using Atom = SymInt::Atom;

/// The first size that passes a test which all larger ones pass too; `unbounded` if none does.
int64_t first_size(const auto& passes) {
  int64_t low = 1;
  for (int64_t high = SizeRange::unbounded; low < high;) {
    const int64_t middle = std::midpoint(low, high);
    if (passes(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

bool is_division_by_number(const Atom& atom) {
  return atom.kind == Atom::Kind::quotient && atom.right.fixed();
}

int64_t period_of(const SymInt& value) {
  int64_t period = 1;
  for (const SymInt::Term& term : value.terms()) {
    for (const auto& atom : term.factors) {
      const int64_t inner = common_period(period_of(atom->left), period_of(atom->right));
      const int64_t divisor = is_division_by_number(*atom) ? atom->right.value() : 1;
      period = common_period(period, product(Sizes{inner, divisor}));
    }
  }
  return period;
}

/// `a % d == r`, if that is what `slack == 0` says.
std::optional<std::string> remainder_text(const SymInt& slack) {
  for (const SymInt::Term& term : slack.terms()) {
    const Atom& atom = *term.factors[0];
    if (term.factors.size() > 1 || !is_division_by_number(atom)) continue;
    if (slack.terms().size() != atom.left.terms().size() + 1) continue;
    const int64_t divisor = atom.right.value();
    const SymInt rest = (term.coefficient < 0 ? slack : 0 - slack) - atom.left % divisor;
    if (!rest.fixed() || rest.value() > 0 || -rest.value() >= divisor) continue;
    const SymInt dividend = atom.left - atom.left.offset();
    const std::string text = to_string(dividend);
    return fmt::format("{} % {} == {}", dividend.terms().size() > 1 ? "(" + text + ")" : text,
                       divisor, ((0 - rest - atom.left.offset()) % divisor).value());
  }
  return std::nullopt;
}

}  // namespace

int64_t common_period(int64_t a, int64_t b) {
  const int64_t multiple = product(Sizes{a / std::gcd(a, b), b});
  return multiple <= INT32_MAX ? multiple : a;
}

std::string to_string(const SizeRange& range, std::string_view name) {
  if (range.least == range.most) return fmt::format("{} == {}", name, range.least);
  if (range.most == SizeRange::unbounded) return fmt::format("{} >= {}", name, range.least);
  if (range.least == 1) return fmt::format("{} <= {}", name, range.most);
  return fmt::format("{} <= {} <= {}", range.least, name, range.most);
}

Condition::Condition(const Constraint& constraint)
    : slack(constraint.slack()),
      is_equality(constraint.relation == Constraint::Relation::equal),
      names(slack.names()) {}

bool Condition::holds_at(const DimensionSizes& sizes) const {
  const std::optional<int64_t> value = slack.at(sizes);
  return is_equality ? value == 0 : value >= 0;
}

bool Condition::is_monotonic() const {
  return slack.is_nondecreasing() || (0 - slack).is_nondecreasing();
}

std::optional<int64_t> Condition::turning_point(const std::string& name,
                                                DimensionSizes sizes) const {
  const auto is_negative = [&](int64_t size) {
    sizes[name] = size;
    const std::optional<int64_t> value = slack.at(sizes);
    return value ? std::optional(*value < 0) : std::nullopt;
  };
  const std::optional<bool> at_one = is_negative(1);
  const int64_t point = first_size([&](int64_t size) { return is_negative(size) != at_one; });
  return point < SizeRange::unbounded ? std::optional(point) : std::nullopt;
}

std::optional<SizeRange> Condition::range() const {
  if (names.size() != 1 || !is_monotonic()) return std::nullopt;
  const bool rises = slack.is_nondecreasing();
  const SymInt rising = rises ? slack : 0 - slack;
  DimensionSizes sizes = {{*names.begin(), 1}};
  const auto first_reaching = [&](int64_t value) {
    return first_size([&](int64_t size) {
      sizes.begin()->second = size;
      return rising.at(sizes).value_or(INT64_MAX) >= value;
    });
  };
  SizeRange range;
  if (is_equality || rises) range.least = first_reaching(0);
  const int64_t beyond = is_equality || !rises ? first_reaching(1) : SizeRange::unbounded;
  if (beyond < SizeRange::unbounded) range.most = beyond - 1;
  return range;
}

int64_t Condition::period() const { return period_of(slack); }

std::string to_string(const Condition& condition) {
  const std::optional<SizeRange> range = condition.range();
  if (range && range->least <= range->most && range->least < SizeRange::unbounded) {
    return to_string(*range, *condition.names.begin());
  }
  const SymInt& slack = condition.slack;
  if (const auto text = condition.is_equality ? remainder_text(slack) : std::nullopt) return *text;
  std::vector<SymInt::Term> positive = slack.terms();
  std::erase_if(positive, [](const SymInt::Term& term) { return term.coefficient < 0; });
  const SymInt left = SymInt::of_terms(positive) + std::max<int64_t>(slack.offset(), 0);
  return fmt::format("{} {} {}", to_string(left),
                     condition.is_equality ? "==" : ">=", to_string(left - slack));
}

}  // namespace dagweft
