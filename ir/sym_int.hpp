#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <dagweft/ir/types.hpp>

namespace dagweft {

inline constexpr size_t max_formula_terms = 32;
inline constexpr size_t max_formula_bytes = 512;

/// An integer that may depend on named dimensions: a polynomial in them, and in floored quotients,
/// minima and maxima of such. It is kept in a canonical form, so `==` proves equality at all sizes.
/// Arithmetic throws OpError if a number overflows or a formula passes the limits above.
class SymInt {
 public:
  struct Atom;
  /// Sorted by their text.
  using Factors = std::vector<std::shared_ptr<const Atom>>;
  struct Term {
    int64_t coefficient;
    Factors factors;
  };

  SymInt(int64_t value = 0) : offset_(value) {}
  static SymInt named(std::string word);

  /// The value is the sum of the terms and the offset. Terms of higher degree come first.
  const std::vector<Term>& terms() const { return terms_; }
  int64_t offset() const { return offset_; }

  bool fixed() const { return terms_.empty(); }
  /// Throws OpError unless it is fixed.
  int64_t value() const;
  /// Empty unless it is just one named dimension.
  const std::string& word() const;
  std::set<std::string> names() const;
  bool depends_on(std::string_view name) const;
  /// Whether every term has that name as a factor.
  bool is_multiple_of(std::string_view name) const;
  /// Nothing if a name has no size, a divisor is 0, or a number overflows.
  std::optional<int64_t> at(const DimensionSizes& sizes) const;

  /// Whether that can be proved. A named dimension is at least 1.
  bool is_at_least(int64_t bound) const;
  bool is_at_most(int64_t bound) const;
  /// Whether it provably never falls as a named dimension grows.
  bool is_nondecreasing() const;
  /// The same, known to be the length of an axis and so at least 1.
  SymInt as_extent() const;
  /// Divided by the names and the number that all terms share, which keeps its sign.
  SymInt without_common_factors() const;

  bool operator==(const SymInt& other) const;
  friend SymInt operator+(const SymInt& a, const SymInt& b);
  friend SymInt operator*(const SymInt& a, const SymInt& b);
  /// Rounds down.
  friend SymInt operator/(const SymInt& a, const SymInt& b);
  friend SymInt smaller(const SymInt& a, const SymInt& b);
  friend SymInt larger(const SymInt& a, const SymInt& b);

  /// The sum of those terms.
  static SymInt of_terms(const std::vector<Term>& terms);

 private:
  static SymInt of_atom(Atom atom);
  std::vector<Term> terms_with_offset() const;
  void add_term(const Term& term);
  int64_t common_number() const;
  SymInt over_number(int64_t divisor) const;
  std::optional<SymInt> exactly_over(const SymInt& divisor) const;

  // These are in sym_int_bounds.cpp. An absent bound compares as the lowest.
  std::optional<int64_t> least() const;
  std::optional<int64_t> most() const;
  bool proves_at_least(int64_t bound, int& steps_left) const;

  std::vector<Term> terms_;
  int64_t offset_;
  /// A lower bound that follows from how the value was made, and that the terms may not show.
  std::optional<int64_t> known_least_;
};

struct SymInt::Atom {
  enum class Kind { name, quotient, min, max };

  Kind kind;
  std::string text;  ///< As it is written, which also identifies it.
  SymInt left;
  SymInt right;
  std::optional<int64_t> least;
  std::optional<int64_t> most;
};

SymInt operator-(const SymInt& a, const SymInt& b);
/// As in Python, the result has the sign of `b`.
SymInt operator%(const SymInt& a, const SymInt& b);

/// Such as `16 * (time / 4) + 1`, which `parse_formula` reads.
std::string to_string(const SymInt& value);

}  // namespace dagweft
