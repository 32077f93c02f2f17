#pragma once

#include <dagweft/interop/element_type.hpp>
#include <dagweft/interop/import/lengths.hpp>

namespace dagweft::importer {

using interop::ElementType;

/// Refuses a number that is not whole.
int64_t whole_number(double value);

/// Elements that are known while importing, in row-major order. Those of a real type are in
/// `reals`, and all others in `integers`.
struct ConstantValue {
  std::vector<float> reals;
  std::vector<int64_t> integers;
  /// For float64, the same as `reals` with all their digits. Otherwise empty.
  std::vector<double> doubles;
  /// Takes the place of each element that depends on named dimensions.
  std::map<int64_t, SymInt> formulas;

  int64_t size() const { return std::ssize(reals) + std::ssize(integers); }
  /// Refuses a formula.
  double number(int64_t index) const;
  /// Refuses a number that is not whole.
  SymInt length(int64_t index) const;
  void append_real(double value, ElementType type);
  void append(const SymInt& length, ElementType type);
  void append(const ConstantValue& other, int64_t index);
  /// Whether all elements are one number.
  bool is_uniform() const;
  bool operator==(const ConstantValue& other) const = default;
};

/// How many more elements an import may work out, so that a small file cannot fill the memory.
class Budget {
 public:
  explicit Budget(int64_t elements) : left_(elements) {}
  void earn_by_file(uint64_t bytes);
  /// Refuses what is over the limit.
  void spend(int64_t elements);

 private:
  int64_t left_;
};

}  // namespace dagweft::importer
