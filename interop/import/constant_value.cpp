#include <dagweft/interop/import/constant_value.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/refusal.hpp>

namespace dagweft::importer {

int64_t whole_number(double value) {
  if (value == std::trunc(value) && std::abs(value) < 0x1p63) return static_cast<int64_t>(value);
  refuse("needs a whole number where it has {}", value);
}

double ConstantValue::number(int64_t index) const {
  if (formulas.contains(index)) return static_cast<double>(formulas.at(index).value());
  if (!doubles.empty()) return doubles[index];
  return reals.empty() ? static_cast<double>(integers[index]) : reals[index];
}

SymInt ConstantValue::length(int64_t index) const {
  if (formulas.contains(index)) return formulas.at(index);
  return reals.empty() ? integers[index] : whole_number(number(index));
}

bool ConstantValue::is_uniform() const {
  const auto is_flat = [](const auto& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  };
  return formulas.empty() && is_flat(reals) && is_flat(integers) && is_flat(doubles);
}

void ConstantValue::append_real(double value, ElementType type) {
  reals.push_back(static_cast<float>(value));
  if (type == ElementType::float64) doubles.push_back(value);
}

void ConstantValue::append(const SymInt& length, ElementType type) {
  if (!length.fixed()) formulas[size()] = length;
  if (std::ssize(formulas) > max_formulas) {
    refuse("makes a tensor of over {} lengths that depend on named dimensions", max_formulas);
  }
  const int64_t value = length.fixed() ? length.value() : 0;
  is_real(type) ? append_real(static_cast<double>(value), type) : integers.push_back(value);
}

void ConstantValue::append(const ConstantValue& other, int64_t index) {
  const bool are_reals = !other.reals.empty();
  if (other.formulas.contains(index)) {
    return append(other.formulas.at(index), are_reals ? ElementType::float32 : ElementType::int64);
  }
  if (!other.doubles.empty()) doubles.push_back(other.doubles[index]);
  are_reals ? reals.push_back(other.reals[index]) : integers.push_back(other.integers[index]);
}

void Budget::earn_by_file(uint64_t bytes) { left_ += folds_per_byte * static_cast<int64_t>(bytes); }

void Budget::spend(int64_t elements) {
  if (elements > left_) refuse("takes the constants of the model past the limit of their size");
  left_ -= elements;
}

}  // namespace dagweft::importer
