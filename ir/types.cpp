#include <dagweft/ir/types.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include <dagweft/ir/formula.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {
namespace {

int64_t saturating_product(int64_t a, int64_t b) {
  int64_t result = 0;
  return __builtin_mul_overflow(a, b, &result) ? std::numeric_limits<int64_t>::max() : result;
}

int64_t saturating_sum(int64_t a, int64_t b) {
  int64_t result = 0;
  if (!__builtin_add_overflow(a, b, &result)) return result;
  return a < 0 ? -std::numeric_limits<int64_t>::max() : std::numeric_limits<int64_t>::max();
}

}  // namespace

std::string_view to_string(DType dtype) {
  if (dtype == DType::float32) return "float32";
  if (dtype == DType::bfloat16) return "bfloat16";
  return dtype == DType::int32 ? "int32" : "bool";
}

DType parse_dtype(std::string_view name) {
  for (const DType dtype : {DType::float32, DType::int32, DType::boolean}) {
    if (to_string(dtype) == name) return dtype;
  }
  throw std::logic_error(fmt::format("no dtype `{}`", name));
}

Dim::Dim(int64_t present_size, std::string_view name)
    : Dim(present_size, SymInt::named(std::string(name))) {}

Dim::Dim(int64_t present_size, SymInt formula) : size(present_size) {
  if (formula.fixed()) {
    size = formula.value();
  } else {
    formula_ = std::make_shared<const SymInt>(std::move(formula));
  }
}

SymInt Dim::formula() const { return fixed() ? SymInt(size) : *formula_; }

const std::string& Dim::name() const {
  static const std::string none;
  return fixed() ? none : formula_->word();
}

bool Dim::depends_on(std::string_view word) const { return !fixed() && formula_->depends_on(word); }

bool Dim::is_multiple_of(std::string_view word) const {
  return !fixed() && formula_->is_multiple_of(word);
}

bool Dim::operator==(const Dim& other) const {
  if (size != other.size || fixed() != other.fixed()) return false;
  return formula_ == other.formula_ || *formula_ == *other.formula_;
}

Dim operator+(const Dim& a, const Dim& b) {
  const int64_t size = saturating_sum(a.size, b.size);
  if (a.fixed() && b.fixed()) return size;
  return b == 0 ? a : Dim(size, a.formula() + b.formula());
}

Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_one() || b.is_one()) return a.is_one() ? b : a;
  const int64_t size = saturating_product(a.size, b.size);
  return a.fixed() && b.fixed() ? Dim(size) : Dim(size, a.formula() * b.formula());
}

Dim operator/(const Dim& a, const Dim& b) {
  if (b.is_one()) return a;
  const int64_t size = floor_quotient(a.size, b.size);
  return a.fixed() && b.fixed() ? Dim(size) : Dim(size, a.formula() / b.formula());
}

Dim smaller(const Dim& a, const Dim& b) {
  return {std::min(a.size, b.size), smaller(a.formula(), b.formula())};
}

int64_t floor_quotient(int64_t a, int64_t b) {
  return a / b - int64_t{a % b != 0 && (a < 0) != (b < 0)};
}

int64_t product(std::span<const int64_t> sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) result = saturating_product(result, size);
  return result;
}

Dim product(std::span<const Dim> dims) {
  Dim result;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

Sizes sizes_of(const Shape& shape) {
  Sizes sizes;
  sizes.reserve(shape.size());
  for (const Dim& dim : shape) sizes.push_back(dim.size);
  return sizes;
}

Shape fixed_shape(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

std::string to_string(const Dim& dim) { return to_string(dim.formula()); }

std::string to_string(const Shape& shape) {
  std::vector<std::string> dims;
  for (const Dim& dim : shape) dims.push_back(to_string(dim));
  return fmt::format("[{}]", fmt::join(dims, ", "));
}

std::string to_string(const Sizes& sizes) { return to_string(fixed_shape(sizes)); }

Json to_json(const Dim& dim) {
  return dim.fixed() ? Json(dim.size) : Json(fmt::format("{}={}", to_string(dim), dim.size));
}

Json to_json(const Shape& shape) {
  Json::List dims;
  for (const Dim& dim : shape) dims.push_back(to_json(dim));
  return dims;
}

Dim dim_from_json(const Json& json) {
  if (json.is_integer()) return json.integer();
  const std::string& text = json.text();
  const size_t equals = text.rfind('=');
  return {std::stoll(text.substr(equals + 1)),
          parse_formula(std::string_view(text).substr(0, equals))};
}

Shape shape_from_json(const Json& json) {
  Shape shape;
  for (const Json& dim : json.list()) shape.push_back(dim_from_json(dim));
  return shape;
}

int64_t TensorType::elements() const { return product(sizes_of(shape)); }

bool TensorType::depends_on(std::string_view word) const {
  return std::ranges::any_of(shape, [&](const Dim& dim) { return dim.depends_on(word); });
}

std::string to_string(const TensorType& type) {
  if (type.dtype == DType::float32) return to_string(type.shape);
  return fmt::format("{} {}", to_string(type.dtype), to_string(type.shape));
}

}  // namespace dagweft
