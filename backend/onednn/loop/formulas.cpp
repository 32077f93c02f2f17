#include <dagweft/backend/onednn/loop/formulas.hpp>

#include <type_traits>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

namespace dagweft::onednn {
namespace {

// Kernels that are written in Highway use these too.
using HWY_NAMESPACE::exp;
using HWY_NAMESPACE::infinity;
using HWY_NAMESPACE::maximum;
using HWY_NAMESPACE::polynomial;
using HWY_NAMESPACE::relu;
using HWY_NAMESPACE::sigmoid;
using HWY_NAMESPACE::tanh;

using V = Traced;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <class Function>
constexpr Formula formula(Function /*stateless*/) {
  return [](std::span<const Traced> in) {
    if constexpr (std::is_invocable_v<Function, V>) {
      return Function()(in[0]);
    } else if constexpr (std::is_invocable_v<Function, V, V>) {
      return Function()(in[0], in[1]);
    } else {
      return Function()(in[0], in[1], in[2]);
    }
  };
}

template <VectorOp Op>
V binary(std::span<const Traced> in) {
  return trace(Op, {in[0], in[1]});
}

Condition int_less(V a, V b) { return {Comparison::int_less, a, b}; }
Condition int_equal(V a, V b) { return {Comparison::int_equal, a, b}; }
V int_neg(V x) { return trace(VectorOp::int_sub, {int_constant(0), x}); }

Formula find_for_ints(OpId op) {
  switch (op) {
    case OpId::add: return binary<VectorOp::int_add>;
    case OpId::sub: return binary<VectorOp::int_sub>;
    case OpId::mul: return binary<VectorOp::int_mul>;
    case OpId::maximum: return binary<VectorOp::int_max>;
    case OpId::minimum: return binary<VectorOp::int_min>;
    case OpId::neg: return formula([](V x) { return int_neg(x); });
    case OpId::abs: return formula([](V x) { return trace(VectorOp::int_max, {x, int_neg(x)}); });
    case OpId::eq: return formula([](V a, V b) { return truth(int_equal(a, b)); });
    case OpId::ne: return formula([](V a, V b) { return truth(!int_equal(a, b)); });
    case OpId::lt: return formula([](V a, V b) { return truth(int_less(a, b)); });
    case OpId::le: return formula([](V a, V b) { return truth(!int_less(b, a)); });
    case OpId::gt: return formula([](V a, V b) { return truth(int_less(b, a)); });
    case OpId::ge: return formula([](V a, V b) { return truth(!int_less(a, b)); });
    case OpId::cast: return formula([](V x) { return trace(VectorOp::to_float, {x}); });
    case OpId::sign:
      return formula([](V x) {
        const V at_most_one = trace(VectorOp::int_min, {x, int_constant(1)});
        return trace(VectorOp::int_max, {at_most_one, int_constant(-1)});
      });
    default: return nullptr;
  }
}

V call(MathFunction function, V x) {
  return trace(VectorOp::call, {x}, static_cast<int32_t>(function));
}

Condition is_whole(V x) { return trace(VectorOp::floor, {x}) == x; }

V with_log_limits(V x, float pole, V logarithm) {
  const V outside = IfThenElse(x == pole, -infinity, not_a_number);
  return IfThenElse(x > pole, IfThenElse(x == infinity, x, logarithm), outside);
}

V log(V x) { return with_log_limits(x, 0, call(MathFunction::log, x)); }
V log1p(V x) { return with_log_limits(x, -1, call(MathFunction::log1p, x)); }
V expm1(V x) { return IfThenElse(Abs(x) < 1, call(MathFunction::expm1, x), exp(x) - 1); }

V pow(V base, V exponent) {
  const V size = exp(exponent * log(Abs(base)));
  const V signed_size = IfThenElse(is_whole(exponent * 0.5F), size, Neg(size));
  const V of_negative = IfThenElse(is_whole(exponent), signed_size, not_a_number);
  const V power = IfThenElse(base < 0, of_negative, size);
  return IfThenElse(exponent == 0, 1, IfThenElse(base == 1, 1, power));
}

/// Saturates, where the instruction would give the least int32 for a large float too.
V truncated(V x) {
  return IfThenElse(x >= 0x1p31F, int_constant(INT32_MAX), trace(VectorOp::to_int, {x}));
}

/// `erfc(z) / exp(-z^2)` for z >= 0: formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7.
V scaled_erfc(V z) {
  const V t = 1 / MulAdd(z, 0.3275911F, 1);
  return t * polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
}

V erf(V x) {
  const V series = polynomial(x * x, 1.F, -1 / 3.F, 1 / 10.F, -1 / 42.F, 1 / 216.F, -1 / 1320.F);
  const V near_zero = x * (2 * std::numbers::inv_sqrtpi_v<float>)*series;
  const V elsewhere = 1 - scaled_erfc(Abs(x)) * exp(Neg(x * x));
  const V sign = trace(VectorOp::bit_and, {x, -0.F});
  return IfThenElse(Abs(x) < 0.5F, near_zero, trace(VectorOp::bit_or, {elsewhere, sign}));
}

/// The standard normal distribution, whose density and integral share one exponential.
struct Normal {
  V density;
  V below;
};

Normal normal_at(V x) {
  constexpr float inverse_sqrt2 = 1 / std::numbers::sqrt2_v<float>;
  const V bell = exp(x * x * -0.5F);
  const V tail = 0.5F * bell * scaled_erfc(Abs(x) * inverse_sqrt2);
  return {bell * (inverse_sqrt2 * std::numbers::inv_sqrtpi_v<float>),
          IfThenElse(x < 0, tail, 1 - tail)};
}

V hard_sigmoid(V x) { return Min(1, relu(MulAdd(x, 1 / 6.F, 0.5F))); }

Formula find_activation(OpId op) {
  switch (op) {
    case OpId::relu: return formula([](V x) { return relu(x); });
    case OpId::tanh: return formula([](V x) { return tanh(x); });
    case OpId::sigmoid: return formula([](V x) { return sigmoid(x); });
    case OpId::silu: return formula([](V x) { return x * sigmoid(x); });
    case OpId::gelu: return formula([](V x) { return x * normal_at(x).below; });
    case OpId::hardsigmoid: return formula([](V x) { return hard_sigmoid(x); });
    case OpId::hardswish: return formula([](V x) { return x * hard_sigmoid(x); });
    case OpId::relu_backward: return formula([](V g, V y) { return IfThenElse(y <= 0, 0, g); });
    case OpId::silu_backward:
      return formula([](V g, V x) { return g * sigmoid(x) * MulAdd(x, 1 - sigmoid(x), 1); });
    case OpId::hardsigmoid_backward:
      return formula([](V g, V x) { return IfThenElse(Abs(x) >= 3, 0, g * (1 / 6.F)); });
    case OpId::hardswish_backward:
      return formula([](V g, V x) {
        return IfThenElse(x <= -3, 0, IfThenElse(x >= 3, g, g * MulAdd(x, 1 / 3.F, 0.5F)));
      });
    case OpId::gelu_backward:
      return formula([](V g, V x) {
        const Normal normal = normal_at(x);
        return g * MulAdd(x, normal.density, normal.below);
      });
    default: return nullptr;
  }
}

Formula find_for_floats(OpId op) {
  switch (op) {
    case OpId::add: return binary<VectorOp::add>;
    case OpId::sub: return binary<VectorOp::sub>;
    case OpId::mul: return binary<VectorOp::mul>;
    case OpId::div: return binary<VectorOp::div>;
    case OpId::neg: return formula([](V x) { return Neg(x); });
    case OpId::abs: return formula([](V x) { return Abs(x); });
    case OpId::eq: return formula([](V a, V b) { return truth(a == b); });
    case OpId::ne: return formula([](V a, V b) { return truth(!(a == b)); });
    case OpId::lt: return formula([](V a, V b) { return truth(a < b); });
    case OpId::le: return formula([](V a, V b) { return truth(a <= b); });
    case OpId::gt: return formula([](V a, V b) { return truth(a > b); });
    case OpId::ge: return formula([](V a, V b) { return truth(a >= b); });
    case OpId::sign:
      return formula([](V x) { return IfThenElse(x > 0, 1, IfThenElse(x < 0, -1, 0)); });
    case OpId::pow: return formula([](V a, V b) { return pow(a, b); });
    case OpId::maximum: return formula([](V a, V b) { return maximum(a, b); });
    case OpId::minimum: return formula([](V a, V b) { return IfThenElse(IsNaN(a), a, Min(a, b)); });
    case OpId::cast: return formula([](V x) { return truncated(x); });
    case OpId::sqrt: return formula([](V x) { return trace(VectorOp::sqrt, {x}); });
    case OpId::exp: return formula([](V x) { return exp(x); });
    case OpId::expm1: return formula([](V x) { return expm1(x); });
    case OpId::log: return formula([](V x) { return log(x); });
    case OpId::log1p: return formula([](V x) { return log1p(x); });
    case OpId::sin: return formula([](V x) { return call(MathFunction::sin, x); });
    case OpId::cos: return formula([](V x) { return call(MathFunction::cos, x); });
    case OpId::erf: return formula([](V x) { return erf(x); });
    default: return find_activation(op);
  }
}

}  // namespace

Formula find_formula(OpId op, DType operands) {
  switch (op) {
    case OpId::identity: return formula([](V x) { return x; });
    case OpId::where:
      return formula([](V condition, V a, V b) { return IfThenElse(is_true(condition), a, b); });
    default: return operands == DType::float32 ? find_for_floats(op) : find_for_ints(op);
  }
}

}  // namespace dagweft::onednn
