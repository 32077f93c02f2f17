#pragma once

#include <map>
#include <memory>
#include <optional>

#include <dagweft/ir/json.hpp>
#include <dagweft/ir/types.hpp>

namespace dagweft::importer {

using dagweft::to_string;

/// An integer that may depend on named dimensions: a polynomial in them, and in rounded quotients,
/// minima and maxima of such. No size is ever assumed for a name, so what is folded holds for all
/// sizes.
class Length {
 public:
  Length(int64_t value = 0) : offset_(value), least_(value) {}
  static Length named(std::string word);

  bool fixed() const { return terms_.empty(); }
  /// Refuses unless it is fixed.
  int64_t value() const;
  /// Empty unless it is just one named dimension.
  std::string word() const;
  /// Whether that is certain. A named dimension is at least 1.
  bool is_at_least(int64_t bound) const;
  /// The same, known to be an axis's length.
  Length as_extent() const;
  /// A named dimension, and the number or the other name that it must equal for this to be 0.
  std::optional<std::pair<std::string, Length>> root() const;

  bool operator==(const Length& other) const {
    return offset_ == other.offset_ && terms_ == other.terms_;
  }
  friend Length operator+(const Length& a, const Length& b);
  friend Length operator*(const Length& a, const Length& b);
  /// Rounds down.
  friend Length operator/(const Length& a, const Length& b);
  friend Length smaller(const Length& a, const Length& b);
  friend Length larger(const Length& a, const Length& b);
  friend std::string to_string(const Length& length);

 private:
  /// Sorted. Each is a word, a quotient in brackets, or a `min` or `max`.
  using Factors = std::vector<std::string>;
  struct Quotient;

  static Length of_factor(std::string factor, std::optional<int64_t> least);
  std::map<Factors, int64_t> all_terms() const;
  void add_term(const Factors& factors, int64_t coefficient);
  std::optional<int64_t> least() const;
  Length over_number(int64_t divisor) const;
  std::optional<Length> exactly_over(const Length& divisor) const;

  std::map<Factors, int64_t> terms_;
  int64_t offset_;
  std::optional<int64_t> least_;
  /// Set if the only term is this quotient, so that a chain of strides gives one division.
  std::shared_ptr<const Quotient> quotient_;
};

Length operator-(const Length& a, const Length& b);

using Lengths = std::vector<Length>;

Length product_of(std::span<const Length> lengths);
Lengths lengths_of(const Sizes& sizes);
bool all_fixed(const Lengths& lengths);
/// Refuses unless all are fixed.
Sizes values_of(const Lengths& lengths);
std::string to_string(const Lengths& lengths);

/// As a model file writes it.
Json written(const Length& length);
Json written(const Lengths& lengths);

}  // namespace dagweft::importer
