#pragma once

#include <map>
#include <memory>
#include <optional>

#include <dagweft/ir/types.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft::importer {

using dagweft::to_string;

/// An integer that may depend on named dimensions: a polynomial in them, and in rounded quotients,
/// minima and maxima of such. No size is ever assumed for a name, so what is folded holds for all
/// sizes.
class SymInt {
 public:
  SymInt(int64_t value = 0) : offset_(value), least_(value) {}
  static SymInt named(std::string word);

  bool fixed() const { return terms_.empty(); }
  /// Refuses unless it is fixed.
  int64_t value() const;
  /// Empty unless it is just one named dimension.
  std::string word() const;
  /// Whether that is certain. A named dimension is at least 1.
  bool is_at_least(int64_t bound) const;
  /// The same, known to be an axis's length.
  SymInt as_extent() const;
  /// A named dimension, and the number or the other name that it must equal for this to be 0.
  std::optional<std::pair<std::string, SymInt>> root() const;

  bool operator==(const SymInt& other) const {
    return offset_ == other.offset_ && terms_ == other.terms_;
  }
  friend SymInt operator+(const SymInt& a, const SymInt& b);
  friend SymInt operator*(const SymInt& a, const SymInt& b);
  /// Rounds down.
  friend SymInt operator/(const SymInt& a, const SymInt& b);
  friend SymInt smaller(const SymInt& a, const SymInt& b);
  friend SymInt larger(const SymInt& a, const SymInt& b);
  friend std::string to_string(const SymInt& length);

 private:
  /// Sorted. Each is a word, a quotient in brackets, or a `min` or `max`.
  using Factors = std::vector<std::string>;
  struct Quotient;

  static SymInt of_factor(std::string factor, std::optional<int64_t> least);
  std::map<Factors, int64_t> all_terms() const;
  void add_term(const Factors& factors, int64_t coefficient);
  std::optional<int64_t> least() const;
  SymInt over_number(int64_t divisor) const;
  std::optional<SymInt> exactly_over(const SymInt& divisor) const;

  std::map<Factors, int64_t> terms_;
  int64_t offset_;
  std::optional<int64_t> least_;
  /// Set if the only term is this quotient, so that a chain of strides gives one division.
  std::shared_ptr<const Quotient> quotient_;
};

SymInt operator-(const SymInt& a, const SymInt& b);

using Lengths = std::vector<SymInt>;

SymInt product_of(std::span<const SymInt> lengths);
Lengths lengths_of(const Sizes& sizes);
bool all_fixed(const Lengths& lengths);
/// Refuses unless all are fixed.
Sizes values_of(const Lengths& lengths);
std::string to_string(const Lengths& lengths);

/// As a model file writes it.
Json written(const SymInt& length);
Json written(const Lengths& lengths);

}  // namespace dagweft::importer
