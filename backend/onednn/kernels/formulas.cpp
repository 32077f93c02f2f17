#include <dagweft/backend/onednn/kernels/formulas.hpp>

#include <algorithm>
#include <cmath>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/formulas.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <class T, class Function>
void apply(const FormulaOperand* operands, const std::array<int, 4>& places, float* result,
           int64_t length) {
  using V = hn::Vec<hn::ScalableTag<T>>;
  const FormulaOperand a = operands[places[0]];
  const FormulaOperand b = operands[places[1]];
  const FormulaOperand c = operands[places[2]];
  const FormulaOperand d = operands[places[3]];
  sweep(length, [&](auto at) HWY_ATTR {
    const auto load = [&](FormulaOperand operand) HWY_ATTR {
      auto own = at;
      own.index &= operand.mask;
      return hn::BitCast(hn::DFromV<V>(), own.load(operand.data));
    };
    if constexpr (std::is_invocable_v<Function, V>) {
      at.store(hn::BitCast(floats, Function()(load(a))), result);
    } else if constexpr (std::is_invocable_v<Function, V, V>) {
      at.store(hn::BitCast(floats, Function()(load(a), load(b))), result);
    } else if constexpr (std::is_invocable_v<Function, V, V, V>) {
      at.store(hn::BitCast(floats, Function()(load(a), load(b), load(c))), result);
    } else {
      at.store(hn::BitCast(floats, Function()(load(a), load(b), load(c), load(d))), result);
    }
  });
}

template <class T, class Function>
constexpr Formula formula(Function /*stateless*/) {
  return apply<T, Function>;
}

template <class Mask>
HWY_INLINE IntVec truth(Mask mask) {
  return hn::IfThenElseZero(hn::RebindMask(ints, mask), hn::Set(ints, 1));
}

/// The ops that are the same for int32 and float32.
template <class T>
Formula find_common(OpId op) {
  using V = hn::Vec<hn::ScalableTag<T>>;
  using D = hn::DFromV<V>;
  switch (op) {
    case OpId::add: return formula<T>([](V a, V b) HWY_ATTR { return a + b; });
    case OpId::sub: return formula<T>([](V a, V b) HWY_ATTR { return a - b; });
    case OpId::mul: return formula<T>([](V a, V b) HWY_ATTR { return a * b; });
    case OpId::neg: return formula<T>([](V a) HWY_ATTR { return hn::Neg(a); });
    case OpId::abs: return formula<T>([](V a) HWY_ATTR { return hn::Abs(a); });
    case OpId::eq: return formula<T>([](V a, V b) HWY_ATTR { return truth(a == b); });
    case OpId::ne: return formula<T>([](V a, V b) HWY_ATTR { return truth(hn::Not(a == b)); });
    case OpId::lt: return formula<T>([](V a, V b) HWY_ATTR { return truth(a < b); });
    case OpId::le: return formula<T>([](V a, V b) HWY_ATTR { return truth(a <= b); });
    case OpId::gt: return formula<T>([](V a, V b) HWY_ATTR { return truth(a > b); });
    case OpId::ge: return formula<T>([](V a, V b) HWY_ATTR { return truth(a >= b); });
    case OpId::sign:
      return formula<T>([](V a) HWY_ATTR {
        const V one = hn::Set(D(), 1);
        return hn::IfThenElseZero(a > hn::Zero(D()), one) -
               hn::IfThenElseZero(a < hn::Zero(D()), one);
      });
    default: return nullptr;
  }
}

Formula find_for_ints(OpId op) {
  switch (op) {
    case OpId::maximum:
      return formula<int32_t>([](IntVec a, IntVec b) HWY_ATTR { return hn::Max(a, b); });
    case OpId::minimum:
      return formula<int32_t>([](IntVec a, IntVec b) HWY_ATTR { return hn::Min(a, b); });
    case OpId::cast:
      return formula<int32_t>([](IntVec a) HWY_ATTR { return hn::ConvertTo(floats, a); });
    default: return find_common<int32_t>(op);
  }
}

/// Highway's logarithms are defined only for arguments above `pole`, and finite.
HWY_INLINE Vec with_log_limits(Vec x, float pole, Vec logarithm) {
  const Vec outside = hn::IfThenElse(x == splat(pole), splat(-infinity), splat(not_a_number));
  return hn::IfThenElse(x > splat(pole), hn::IfThenElse(hn::IsInf(x), x, logarithm), outside);
}

HWY_INLINE Vec log(Vec x) { return with_log_limits(x, 0, hn::Log(floats, x)); }

HWY_INLINE Vec expm1(Vec x) {
  return hn::IfThenElse(hn::Abs(x) < splat(1), hn::Expm1(floats, x), exp(x) - splat(1));
}

HWY_INLINE Vec pow(Vec base, Vec exponent) {
  const Vec size = exp(exponent * log(hn::Abs(base)));
  const Vec half = exponent * splat(0.5F);
  const Vec signed_size = hn::IfThenElse(hn::Floor(half) == half, size, hn::Neg(size));
  const Vec of_negative =
      hn::IfThenElse(hn::Floor(exponent) == exponent, signed_size, splat(not_a_number));
  const auto is_one = hn::Or(exponent == splat(0), base == splat(1));
  return hn::IfThenElse(is_one, splat(1), hn::IfThenElse(base < splat(0), of_negative, size));
}

/// Highway's sine and cosine are inaccurate for large arguments, so those go to libm.
template <bool Cosine>
HWY_INLINE Vec wave(Vec x) {
  if (hn::AllTrue(floats, hn::Abs(x) < splat(30000))) {
    return Cosine ? hn::Cos(floats, x) : hn::Sin(floats, x);
  }
  float values[lanes];
  hn::StoreU(x, floats, values);
  for (float& value : values) value = Cosine ? std::cos(value) : std::sin(value);
  return hn::LoadU(floats, values);
}

/// `erfc(z) / exp(-z^2)` for z >= 0: formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7.
HWY_INLINE Vec scaled_erfc(Vec z) {
  const Vec t = splat(1) / hn::MulAdd(z, splat(0.3275911F), splat(1));
  return t * polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
}

HWY_INLINE Vec erf(Vec x) {
  const Vec series = polynomial(x * x, 1.F, -1 / 3.F, 1 / 10.F, -1 / 42.F, 1 / 216.F, -1 / 1320.F);
  const Vec near_zero = x * splat(2 * std::numbers::inv_sqrtpi_v<float>) * series;
  const Vec elsewhere = splat(1) - scaled_erfc(hn::Abs(x)) * exp(hn::Neg(x * x));
  return hn::IfThenElse(hn::Abs(x) < splat(0.5F), near_zero, hn::CopySign(elsewhere, x));
}

/// The standard normal distribution, whose density and integral share one exponential.
struct Normal {
  Vec density;
  Vec below;
};

HWY_INLINE Normal normal_at(Vec x) {
  constexpr float inverse_sqrt2 = 1 / std::numbers::sqrt2_v<float>;
  const Vec bell = exp(x * x * splat(-0.5F));
  const Vec tail = splat(0.5F) * bell * scaled_erfc(hn::Abs(x) * splat(inverse_sqrt2));
  return {bell * splat(inverse_sqrt2 * std::numbers::inv_sqrtpi_v<float>),
          hn::IfThenElse(x < splat(0), tail, splat(1) - tail)};
}

HWY_INLINE Vec hard_sigmoid(Vec x) {
  const Vec line = relu(hn::MulAdd(x, splat(1 / 6.F), splat(0.5F)));
  return hn::IfThenElse(line > splat(1), splat(1), line);
}

Formula find_activation(OpId op) {
  switch (op) {
    case OpId::relu: return formula<float>([](Vec x) HWY_ATTR { return relu(x); });
    case OpId::tanh: return formula<float>([](Vec x) HWY_ATTR { return tanh(x); });
    case OpId::sigmoid: return formula<float>([](Vec x) HWY_ATTR { return sigmoid(x); });
    case OpId::silu:
      return formula<float>([](Vec x) HWY_ATTR { return x / (splat(1) + exp(hn::Neg(x))); });
    case OpId::gelu: return formula<float>([](Vec x) HWY_ATTR { return x * normal_at(x).below; });
    case OpId::relu_backward:
      return formula<float>([](Vec g, Vec y)
                                HWY_ATTR { return hn::IfThenZeroElse(y <= splat(0), g); });
    case OpId::silu_backward:
      return formula<float>([](Vec g, Vec x) HWY_ATTR {
        const Vec gate = sigmoid(x);
        return g * gate * hn::MulAdd(x, splat(1) - gate, splat(1));
      });
    case OpId::hardsigmoid: return formula<float>([](Vec x) HWY_ATTR { return hard_sigmoid(x); });
    case OpId::hardswish: return formula<float>([](Vec x) HWY_ATTR { return x * hard_sigmoid(x); });
    case OpId::hardsigmoid_backward:
      return formula<float>([](Vec g, Vec x) HWY_ATTR {
        return hn::IfThenZeroElse(hn::Abs(x) >= splat(3), g * splat(1 / 6.F));
      });
    case OpId::hardswish_backward:
      return formula<float>([](Vec g, Vec x) HWY_ATTR {
        const Vec bend = g * hn::MulAdd(x, splat(1 / 3.F), splat(0.5F));
        return hn::IfThenZeroElse(x <= splat(-3), hn::IfThenElse(x >= splat(3), g, bend));
      });
    case OpId::gelu_backward:
      return formula<float>([](Vec g, Vec x) HWY_ATTR {
        const Normal normal = normal_at(x);
        return g * hn::MulAdd(x, normal.density, normal.below);
      });
    default: return find_common<float>(op);
  }
}

std::span<const FusedFormula> lookup_fused() {
  constexpr std::nullopt_t _ = std::nullopt;
  static const FusedFormula formulas[] = {
      {{OpId::relu, OpId::add, OpId::mul, OpId::sub, _, _, _, _},
       formula<float>([](Vec a, Vec b, Vec c, Vec d)
                          HWY_ATTR { return relu(hn::MulAdd(a - b, c, d)); })},
      {{OpId::add, OpId::mul, OpId::sub, _, _, _, _},
       formula<float>([](Vec a, Vec b, Vec c, Vec d) HWY_ATTR { return hn::MulAdd(a - b, c, d); })},
      {{OpId::add, OpId::mul, _, _, OpId::mul, _, _},
       formula<float>([](Vec a, Vec b, Vec c, Vec d) HWY_ATTR { return hn::MulAdd(a, b, c * d); })},
      {{OpId::div, _, OpId::add, OpId::sqrt, _, _},
       formula<float>([](Vec a, Vec b, Vec c) HWY_ATTR { return a / (hn::Sqrt(b) + c); })},
      {{OpId::add, OpId::mul, _, _, _},
       formula<float>([](Vec a, Vec b, Vec c) HWY_ATTR { return hn::MulAdd(a, b, c); })},
      {{OpId::add, _, OpId::mul, _, _},
       formula<float>([](Vec a, Vec b, Vec c) HWY_ATTR { return hn::MulAdd(b, c, a); })},
      {{OpId::mul, _, OpId::sub, _, _},
       formula<float>([](Vec a, Vec b, Vec c) HWY_ATTR { return a * (b - c); })},
      {{OpId::where, OpId::lt, _, _, _, _}, formula<float>([](Vec a, Vec b, Vec c, Vec d) HWY_ATTR {
         return hn::IfThenElse(a < b, c, d);
       })},
      {{OpId::where, OpId::le, _, _, _, _}, formula<float>([](Vec a, Vec b, Vec c, Vec d) HWY_ATTR {
         return hn::IfThenElse(a <= b, c, d);
       })},
      {{OpId::where, OpId::gt, _, _, _, _}, formula<float>([](Vec a, Vec b, Vec c, Vec d) HWY_ATTR {
         return hn::IfThenElse(a > b, c, d);
       })},
      {{OpId::where, OpId::ge, _, _, _, _}, formula<float>([](Vec a, Vec b, Vec c, Vec d) HWY_ATTR {
         return hn::IfThenElse(a >= b, c, d);
       })}};
  return formulas;
}

Formula find_for_floats(OpId op) {
  switch (op) {
    case OpId::div: return formula<float>([](Vec a, Vec b) HWY_ATTR { return a / b; });
    case OpId::pow: return formula<float>([](Vec a, Vec b) HWY_ATTR { return pow(a, b); });
    case OpId::maximum: return formula<float>([](Vec a, Vec b) HWY_ATTR { return maximum(a, b); });
    case OpId::minimum:
      return formula<float>([](Vec a, Vec b)
                                HWY_ATTR { return hn::Neg(maximum(hn::Neg(a), hn::Neg(b))); });
    case OpId::cast: return formula<float>([](Vec x) HWY_ATTR { return hn::ConvertTo(ints, x); });
    case OpId::sqrt: return formula<float>([](Vec x) HWY_ATTR { return hn::Sqrt(x); });
    case OpId::exp: return formula<float>([](Vec x) HWY_ATTR { return exp(x); });
    case OpId::expm1: return formula<float>([](Vec x) HWY_ATTR { return expm1(x); });
    case OpId::log: return formula<float>([](Vec x) HWY_ATTR { return log(x); });
    case OpId::log1p:
      return formula<float>([](Vec x)
                                HWY_ATTR { return with_log_limits(x, -1, hn::Log1p(floats, x)); });
    case OpId::sin: return formula<float>([](Vec x) HWY_ATTR { return wave<false>(x); });
    case OpId::cos: return formula<float>([](Vec x) HWY_ATTR { return wave<true>(x); });
    case OpId::erf: return formula<float>([](Vec x) HWY_ATTR { return erf(x); });
    default: return find_activation(op);
  }
}

Formula lookup_formula(OpId op, DType operands) {
  switch (op) {
    case OpId::identity: return formula<float>([](Vec x) HWY_ATTR { return x; });
    case OpId::where:
      return formula<int32_t>([](IntVec condition, IntVec a, IntVec b) HWY_ATTR {
        return hn::IfThenElse(condition == hn::Zero(ints), b, a);
      });
    default: return operands == DType::float32 ? find_for_floats(op) : find_for_ints(op);
  }
}

struct Sum {
  static constexpr float identity = 0;
  static HWY_INLINE Vec of(Vec a, Vec b) { return a + b; }
  static HWY_INLINE Vec of_lanes(Vec vector) { return hn::SumOfLanes(floats, vector); }
};

struct Largest {
  static constexpr float identity = -infinity;
  static HWY_INLINE Vec of(Vec a, Vec b) { return maximum(a, b); }
  static HWY_INLINE Vec of_lanes(Vec vector) {
    return hn::AllFalse(floats, hn::IsNaN(vector)) ? hn::MaxOfLanes(floats, vector)
                                                   : splat(not_a_number);
  }
};

template <class Op>
void combine(const float* a, const float* b, float* result, int64_t length) {
  sweep(length, [&](auto at) HWY_ATTR { at.store(Op::of(at.load(a), at.load(b)), result); });
}

template <class Op>
void fold(const Stretches& stretches, const float* values, float* totals) {
  const auto [count, length, source_stride, target_stride] = stretches;
  for (int64_t done = 0; done < count; ++done, values += source_stride, totals += target_stride) {
    // Two accumulators alternate, to hide the latency of the operation.
    Vec even = splat(Op::identity);
    Vec odd = even;
    sweep(length, [&](auto at) HWY_ATTR {
      const Vec next = Op::of(even, at.load(values, Op::identity));
      even = odd;
      odd = next;
    });
    *totals = hn::GetLane(Op::of(splat(*totals), Op::of_lanes(Op::of(even, odd))));
  }
}

template <class Op>
void pile(const Stretches& stretches, const float* values, float* totals) {
  const auto [count, length, source_stride, target_stride] = stretches;
  // Stretches with the same target are summed in a register. Reloading what a masked store has just
  // written would stall.
  const int64_t together = target_stride == 0 ? count : 1;
  for (int64_t done = 0; done < count; done += together, totals += target_stride) {
    sweep(length, [&](auto at) HWY_ATTR {
      Vec total = at.load(totals);
      for (int64_t row = done; row < done + together; ++row)
        total = Op::of(total, at.load(values + row * source_stride));
      at.store(total, totals);
    });
  }
}

Reducer lookup_reducer(OpId op) {
  const auto reducer = []<class Op>(Op) {
    return Reducer{Op::identity, combine<Op>, fold<Op>, pile<Op>};
  };
  return op == OpId::sum ? reducer(Sum()) : reducer(Largest());
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(lookup_formula);
HWY_EXPORT(lookup_fused);
HWY_EXPORT(lookup_reducer);

Formula find_formula(OpId op, DType operands) {
  return HWY_DYNAMIC_DISPATCH(lookup_formula)(op, operands);
}

std::span<const FusedFormula> fused_formulas() { return HWY_DYNAMIC_DISPATCH(lookup_fused)(); }

Reducer find_reducer(OpId op) { return HWY_DYNAMIC_DISPATCH(lookup_reducer)(op); }

}  // namespace dagweft::onednn
#endif
