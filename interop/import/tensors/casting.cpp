// We hold every real as a float32 and every integer as an int32, so a cast to a narrower type is
// arithmetic that leaves just the values of that type.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <dagweft/interop/import/tensors/arithmetic.hpp>
#include <dagweft/interop/import/tensors/movement.hpp>

namespace dagweft::importer {
namespace {

using enum ElementType;

struct HalfFormat {
  int fraction_bits;
  int least_exponent;  ///< Below it, values are evenly spaced.
  int most_exponent;

  /// The distance between the values of that exponent.
  double spacing(int exponent) const { return std::ldexp(1.0, exponent - fraction_bits); }
  /// What rounds to infinity.
  double too_large() const { return std::ldexp(2.0, most_exponent) - spacing(most_exponent) / 2; }
  double rounded(double value) const {
    if (!(std::abs(value) < too_large())) return value * INFINITY;
    const double step = spacing(std::max(std::ilogb(value), least_exponent));
    return std::nearbyint(value / step) * step;
  }
};

/// The least exponent of bfloat16 is raised so that its spacing is a normal float32.
std::optional<HalfFormat> half_format(ElementType type) {
  if (type == float16) return HalfFormat{10, -14, 15};
  if (type == bfloat16) return HalfFormat{7, -119, 127};
  return std::nullopt;
}

/// The `count` values of an integer type, which wraps around.
struct IntegerRange {
  int64_t least;
  int64_t count;

  int64_t wrapped(int64_t value) const { return least + ((value % count) - least + count) % count; }
};

std::optional<IntegerRange> integer_range(ElementType type) {
  switch (type) {
    case int8: return IntegerRange{-0x80, 0x100};
    case uint8: return IntegerRange{0, 0x100};
    case int16: return IntegerRange{-0x8000, 0x10000};
    case uint16: return IntegerRange{0, 0x10000};
    default: return std::nullopt;
  }
}

ImportedTensor retyped(ImportedTensor x, ElementType type) {
  x.type = type;
  return x;
}

double known_real(const ConstantValue& values, int64_t index, ElementType type) {
  const std::optional<HalfFormat> half = half_format(type);
  return half ? half->rounded(values.number(index)) : values.number(index);
}

int64_t known_integer(const ConstantValue& values, int64_t index, ElementType type) {
  const int64_t value = values.reals.empty() ? values.integers[index]
                                             : whole_number(std::trunc(values.number(index)));
  if (const std::optional<IntegerRange> range = integer_range(type)) return range->wrapped(value);
  if (type == int64 || (std::in_range<int32_t>(value) && (type == int32 || value >= 0)))
    return value;
  refuse("casts {} to {}, which it does not fit", value, to_string(type));
}

ImportedTensor cast_known(const ImportedTensor& x, ElementType type) {
  const ConstantValue& values = *x.known;
  x.builder->budget.spend(values.size());
  ConstantValue result;
  for (int64_t index = 0; index < values.size(); ++index) {
    if (values.formulas.contains(index)) {
      result.append(values.length(index), type);
    } else if (is_real(type)) {
      result.append_real(known_real(values, index, type), type);
    } else {
      result.integers.push_back(known_integer(values, index, type));
    }
  }
  ImportedTensor converted = retyped(x, type);
  converted.known = std::make_shared<const ConstantValue>(std::move(result));
  if (!is_real(type)) converted.sources.clear();
  if (x.order == Order::transposed || half_format(type)) converted.order = Order::other;
  return converted;
}

/// The format's spacing at each element. Just beside a power of two the logarithm may give the
/// wrong exponent, but both spacings round such a value alike.
ImportedTensor spacing_at(const ImportedTensor& x, const HalfFormat& format) {
  ConstantValue spacings;
  for (int exponent = format.least_exponent; exponent <= format.most_exponent; ++exponent) {
    spacings.append_real(format.spacing(exponent), float32);
  }
  const int64_t count = spacings.size();
  const ImportedTensor logarithm =
      elementwise(OpId::log, {elementwise(OpId::abs, {x})}) * std::numbers::log2e;
  const ImportedTensor place = cast(logarithm + -format.least_exponent, int32);
  return gather(x.builder->known(float32, {count}, std::move(spacings)), 0,
                elementwise(OpId::clamp, {place}, {{"min", 0}, {"max", count - 1}}));
}

/// The gradient passes unchanged, as it does through PyTorch's cast.
ImportedTensor rounded_to(const ImportedTensor& x, const HalfFormat& format) {
  const ImportedTensor value = detach(x);
  const ImportedTensor spacing = spacing_at(value, format);
  const ImportedTensor rounded = elementwise(OpId::round, {value / spacing}) * spacing;
  return where(compare(OpId::lt, elementwise(OpId::abs, {value}), format.too_large()),
               x + (rounded - value), value * INFINITY);
}

ImportedTensor wrapped_into(const ImportedTensor& x, const IntegerRange& range) {
  const auto least = static_cast<double>(range.least);
  return elementwise(OpId::remainder, {x + -least, like(x, static_cast<double>(range.count))}) +
         least;
}

/// To the type of ours that holds such values, without narrowing them.
ImportedTensor widened(const ImportedTensor& x, DType dtype) {
  const ElementType type = interop::element_type(dtype);
  if (dtype_of(x.type) == dtype) return retyped(x, type);
  return x.builder->emit({OpId::cast, {x}, {{"dtype", to_string(dtype)}}}, type, x.shape);
}

}  // namespace

ImportedTensor cast(const ImportedTensor& x, ElementType type) {
  if (x.type == type) return x;
  if (type == boolean) return compare(OpId::ne, x, 0);
  const bool is_exact = x.type == boolean;
  const bool can_fold = x.is_constant() && (!x.learns() || type == float32);
  if (can_fold && (is_held(type) || type == float64)) return cast_known(x, type);
  if (!is_held(type) || (type == uint32 && !is_exact) || (x.type == float64 && type != float32)) {
    refuse("cannot cast {} to {}", to_string(x.type), to_string(type));
  }
  if (x.is_known() && !x.learns() && is_computed(type)) return cast_known(x, type);
  ImportedTensor result = widened(x, dtype_of(type));
  if (const auto half = half_format(type); half && !is_exact) result = rounded_to(result, *half);
  if (const auto range = integer_range(type); range && !is_exact)
    result = wrapped_into(result, *range);
  return retyped(result, type);
}

}  // namespace dagweft::importer
