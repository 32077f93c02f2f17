#include <dagweft/ir/types.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include <dagweft/support/json.hpp>

namespace dagweft {
namespace {

int64_t saturating_product(int64_t a, int64_t b) {
  int64_t result = 0;
  return __builtin_mul_overflow(a, b, &result) ? std::numeric_limits<int64_t>::max() : result;
}

bool is_derived(const Dim& dim) { return dim.name.starts_with("f("); }

/// A dimension as a number times sorted words. A derived one lists the words that it depends on.
struct Monomial {
  int64_t factor = 1;
  std::vector<std::string> words;
};

Monomial monomial(const Dim& dim) {
  if (dim.fixed()) return {.factor = dim.size};
  Monomial result;
  std::string_view rest = dim.name;
  if (is_derived(dim)) rest = rest.substr(2, rest.size() - 3);
  while (!rest.empty()) {
    const std::string part(rest.substr(0, rest.find_first_of("*,")));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    if (part.find_first_not_of("0123456789") == std::string::npos) {
      result.factor = std::stoll(part);
    } else {
      result.words.push_back(part);
    }
  }
  return result;
}

Dim to_dim(int64_t size, const Monomial& terms) {
  if (terms.words.empty()) return size;
  const std::string factor = terms.factor == 1 ? "" : fmt::format("{}*", terms.factor);
  return {size, fmt::format("{}{}", factor, fmt::join(terms.words, "*"))};
}

std::vector<std::string> merged_words(const Dim& a, const Dim& b) {
  std::vector<std::string> words;
  std::ranges::merge(monomial(a).words, monomial(b).words, std::back_inserter(words));
  return words;
}

Dim derived(int64_t size, const Dim& a, const Dim& b) {
  std::vector<std::string> words = merged_words(a, b);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  if (words.empty()) return size;
  return {size, fmt::format("f({})", fmt::join(words, ","))};
}

}  // namespace

std::string_view to_string(DType dtype) {
  if (dtype == DType::float32) return "float32";
  return dtype == DType::int32 ? "int32" : "bool";
}

DType parse_dtype(std::string_view name) {
  for (const DType dtype : {DType::float32, DType::int32, DType::boolean}) {
    if (to_string(dtype) == name) return dtype;
  }
  throw std::logic_error(fmt::format("no dtype `{}`", name));
}

bool Dim::depends_on(std::string_view word) const {
  return !fixed() && (name == word || std::ranges::count(monomial(*this).words, word) > 0);
}

bool Dim::is_multiple_of(std::string_view word) const {
  return !is_derived(*this) && depends_on(word);
}

Dim Dim::resized(int64_t length) const {
  return length == size ? *this : derived(length, *this, 1);
}

bool agree(const Dim& a, const Dim& b) {
  return a.size == b.size && (a.name == b.name || is_derived(a) || is_derived(b));
}

Dim operator+(const Dim& a, const Dim& b) {
  const Monomial left = monomial(a);
  const Monomial right = monomial(b);
  const int64_t size = a.size + b.size;
  if (is_derived(a) || is_derived(b) || left.words != right.words) return derived(size, a, b);
  return to_dim(size, {left.factor + right.factor, left.words});
}

Dim operator*(const Dim& a, const Dim& b) {
  const int64_t size = saturating_product(a.size, b.size);
  if (a.fixed() && b.fixed()) return size;
  if (is_derived(a) || is_derived(b)) return derived(size, a, b);
  return to_dim(size,
                {saturating_product(monomial(a).factor, monomial(b).factor), merged_words(a, b)});
}

std::optional<Dim> divide(const Dim& a, const Dim& b) {
  if (b.size == 0 || a.size % b.size != 0) return std::nullopt;
  const int64_t size = a.size / b.size;
  if (is_derived(a) || is_derived(b)) return derived(size, a, b);
  const Monomial whole = monomial(a);
  const Monomial part = monomial(b);
  if (!std::ranges::includes(whole.words, part.words)) return std::nullopt;
  Monomial rest{.factor = whole.factor / part.factor};
  std::ranges::set_difference(whole.words, part.words, std::back_inserter(rest.words));
  Dim quotient = to_dim(size, rest);
  if (whole.factor % part.factor == 0) return quotient;
  if (quotient.fixed()) return std::nullopt;
  return derived(size, quotient, 1);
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

bool agree(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return agree(x, y); });
}

std::string to_string(const Dim& dim) { return dim.fixed() ? std::to_string(dim.size) : dim.name; }

std::string to_string(const Shape& shape) {
  std::vector<std::string> dims;
  for (const Dim& dim : shape) dims.push_back(to_string(dim));
  return fmt::format("[{}]", fmt::join(dims, ", "));
}

std::string to_string(const Sizes& sizes) { return to_string(fixed_shape(sizes)); }

Json to_json(const Shape& shape) {
  Json::List dims;
  for (const Dim& dim : shape) {
    dims.push_back(dim.fixed() ? Json(dim.size) : Json(fmt::format("{}={}", dim.name, dim.size)));
  }
  return dims;
}

Shape shape_from_json(const Json& json) {
  Shape shape;
  for (const Json& dim : json.list()) {
    if (dim.is_integer()) {
      shape.emplace_back(dim.integer());
      continue;
    }
    const size_t equals = dim.text().rfind('=');
    shape.emplace_back(std::stoll(dim.text().substr(equals + 1)), dim.text().substr(0, equals));
  }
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
