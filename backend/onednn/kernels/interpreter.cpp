#include <dagweft/backend/onednn/kernels/interpreter.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include <dagweft/backend/onednn/kernels/convert.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/interpreter.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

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

template <class Function>
constexpr MathKernel in_place(Function /*stateless*/) {
  return [](float* values, int64_t count) HWY_ATTR {
    for (Whole at{0}; at.index < count; at.index += lanes)
      at.store(Function()(at.load(values)), values);
  };
}

MathKernel lookup_math(MathFunction function) {
  switch (function) {
    case MathFunction::log: return in_place([](Vec x) HWY_ATTR { return hn::Log(floats, x); });
    case MathFunction::log1p: return in_place([](Vec x) HWY_ATTR { return hn::Log1p(floats, x); });
    case MathFunction::expm1: return in_place([](Vec x) HWY_ATTR { return hn::Expm1(floats, x); });
    case MathFunction::sin: return in_place([](Vec x) HWY_ATTR { return wave<false>(x); });
    case MathFunction::cos: return in_place([](Vec x) HWY_ATTR { return wave<true>(x); });
  }
  return nullptr;
}

HWY_INLINE IntVec as_ints(Vec x) { return hn::BitCast(ints, x); }
HWY_INLINE Vec as_floats(IntVec x) { return hn::BitCast(floats, x); }

HWY_INLINE auto compare(Comparison comparison, Vec a, Vec b) {
  switch (comparison) {
    case Comparison::equal: return a == b;
    case Comparison::less: return a < b;
    case Comparison::less_or_equal: return a <= b;
    case Comparison::int_equal: return hn::RebindMask(floats, as_ints(a) == as_ints(b));
    default: return hn::RebindMask(floats, as_ints(a) < as_ints(b));
  }
}

HWY_INLINE Vec compute(VectorOp op, int32_t detail, Vec a, Vec b, Vec c, Vec d) {
  switch (op) {
    case VectorOp::constant: return as_floats(hn::Set(ints, detail));
    case VectorOp::add: return a + b;
    case VectorOp::sub: return a - b;
    case VectorOp::mul: return a * b;
    case VectorOp::div: return a / b;
    case VectorOp::min: return hn::IfThenElse(a < b, a, b);
    case VectorOp::max: return hn::IfThenElse(a > b, a, b);
    case VectorOp::mul_add: return hn::MulAdd(a, b, c);
    case VectorOp::sqrt: return hn::Sqrt(a);
    case VectorOp::floor: return hn::Floor(a);
    case VectorOp::scale: return times_power_of_two(a, b);
    case VectorOp::bit_and: return hn::And(a, b);
    case VectorOp::bit_or: return hn::Or(a, b);
    case VectorOp::bit_xor: return hn::Xor(a, b);
    case VectorOp::int_add: return as_floats(as_ints(a) + as_ints(b));
    case VectorOp::int_sub: return as_floats(as_ints(a) - as_ints(b));
    case VectorOp::int_mul: return as_floats(as_ints(a) * as_ints(b));
    case VectorOp::int_min: return as_floats(hn::Min(as_ints(a), as_ints(b)));
    case VectorOp::int_max: return as_floats(hn::Max(as_ints(a), as_ints(b)));
    case VectorOp::shift_left: return as_floats(hn::ShiftLeftSame(as_ints(a), detail));
    case VectorOp::shift_right: return as_floats(hn::ShiftRightSame(as_ints(a), detail));
    case VectorOp::to_int: return as_floats(hn::ConvertInRangeTo(ints, a));
    case VectorOp::to_float: return hn::ConvertTo(floats, as_ints(a));
    case VectorOp::round_to_bf16:
      return hn::PromoteTo(floats, hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, hn::DFromV<Vec>>(), a));
    case VectorOp::select: return hn::IfThenElse(compare(Comparison(detail), a, b), c, d);
    default: return a;
  }
}

/// Each instruction has a row of `rows`, which is `width` long.
void compute_row(const Instruction& instruction, const float* rows, int64_t width, int64_t count,
                 float* result) {
  for (Whole at{0}; at.index < count; at.index += lanes) {
    const auto operand = [&](size_t index) HWY_ATTR {
      const int row = instruction.operands[index];
      return row == Instruction::none ? splat(0) : at.load(rows + row * width);
    };
    at.store(
        compute(instruction.op, instruction.detail, operand(0), operand(1), operand(2), operand(3)),
        result);
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {
namespace {

constexpr int64_t row_width = VectorCode::group_length;

}  // namespace

HWY_EXPORT(lookup_math);
HWY_EXPORT(compute_row);

MathKernel math_kernel(MathFunction function) {
  return HWY_DYNAMIC_DISPATCH(lookup_math)(function);
}

int64_t interpreter_scratch_bytes(const VectorCode& code) {
  return std::ssize(code.instructions) * row_width * size_of(DType::float32);
}

void interpret(const VectorCode& code, void* const* ports, int64_t length, void* scratch) {
  auto* const rows = static_cast<float*>(scratch);
  for (int64_t done = 0; done < length; done += row_width) {
    const int64_t count = std::min(row_width, length - done);
    float* row = rows;
    for (const Instruction& instruction : code.instructions) {
      const auto [op, operands, detail] = instruction;
      if (op == VectorOp::load || op == VectorOp::store) {
        const auto [kind, dtype] = code.ports[detail];
        const int64_t stride = kind == VectorPort::Kind::scalar ? 0 : 1;
        const int64_t index = kind == VectorPort::Kind::ring ? done % code.ring_length : done;
        void* memory = static_cast<std::byte*>(ports[detail]) + index * stride * size_of(dtype);
        if (op == VectorOp::load) widen(dtype, {1, count}, stride, memory, row);
        if (op == VectorOp::store) narrow(dtype, rows + operands[0] * row_width, count, memory);
      } else {
        HWY_DYNAMIC_DISPATCH(compute_row)(instruction, rows, row_width, count, row);
        if (op == VectorOp::call) math_kernel(MathFunction(detail))(row, count);
      }
      row += row_width;
    }
  }
}

}  // namespace dagweft::onednn
#endif
