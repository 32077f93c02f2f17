// Winograd's transforms along one axis. A line of inputs, outputs or taps is the coefficients of a
// polynomial, which is evaluated at five or six points. Highway includes this once for each target.
#if defined(DAGWEFT_WINOGRAD_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DAGWEFT_WINOGRAD_LINES_INL
#undef DAGWEFT_WINOGRAD_LINES_INL
#else
#define DAGWEFT_WINOGRAD_LINES_INL
#endif

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE::winograd {

// The points are 0, a, -a, b, -b if there are six, and infinity. With these two the rounding error
// is a few times smaller than with the textbook's 1 and 2.
constexpr float a = 0.625F;
constexpr float b = 1.5F;
constexpr float a2 = a * a;
constexpr float b2 = b * b;

template <int Length>
struct Line {
  Vec at[Length];
};

template <int Length, class Make>
HWY_INLINE Line<Length> line_of(Make make) {
  Line<Length> line;
  HWY_UNROLL(6)
  for (int index = 0; index < Length; ++index) line.at[index] = make(index);
  return line;
}

template <int Length, class Use>
HWY_INLINE void for_each_in(const Line<Length>& line, Use use) {
  HWY_UNROLL(6)
  for (int index = 0; index < Length; ++index) use(index, line.at[index]);
}

HWY_INLINE Vec times_plus(Vec x, float factor, Vec y) { return hn::MulAdd(x, splat(factor), y); }

/// The transform of inputs. Its rows are the numerators of Lagrange's polynomials.
template <int Side>
HWY_INLINE Line<Side> input_line(const Line<Side>& line) {
  const auto& d = line.at;
  const Vec even_b = times_plus(d[2], -a2, d[4]);
  const Vec odd_b = times_plus(d[1], -a2, d[3]);
  if constexpr (Side == 6) {
    const Vec even_a = times_plus(d[2], -b2, d[4]);
    const Vec odd_a = times_plus(d[1], -b2, d[3]);
    return {{times_plus(d[0], a2 * b2, times_plus(d[2], -(a2 + b2), d[4])),
             times_plus(odd_a, a, even_a), times_plus(odd_a, -a, even_a),
             times_plus(odd_b, b, even_b), times_plus(odd_b, -b, even_b),
             times_plus(d[1], a2 * b2, times_plus(d[3], -(a2 + b2), d[5]))}};
  } else {
    const Vec even_a = times_plus(d[2], -b, d[3]);
    const Vec odd_a = times_plus(d[1], -b, d[2]);
    return {{times_plus(times_plus(d[0], -a2, d[2]), -b, odd_b), times_plus(odd_a, a, even_a),
             times_plus(odd_a, -a, even_a), odd_b, times_plus(odd_b, -b, even_b)}};
  }
}

/// Horner's rule over every second coefficient.
template <int First, int Length>
HWY_INLINE Vec alternate_terms(const Line<Length>& line, float square) {
  if constexpr (First + 2 < Length) {
    return times_plus(alternate_terms<First + 2>(line, square), square, line.at[First]);
  } else {
    return line.at[First];
  }
}

/// The polynomial's values at the points. It transforms the gradients of outputs.
template <int Length, int Side>
HWY_INLINE Line<Side> evaluate(const Line<Length>& line) {
  const auto at = [&](float point) HWY_ATTR {
    return times_plus(alternate_terms<1>(line, point * point), point,
                      alternate_terms<0>(line, point * point));
  };
  Line<Side> values{{line.at[0], at(a), at(-a), at(b), at(-b)}};
  values.at[Side - 1] = line.at[Length - 1];
  return values;
}

/// The transpose of `evaluate`, which gives the outputs.
template <int Side, int Length>
HWY_INLINE Line<Length> sum_powers(const Line<Side>& line) {
  static constexpr float of_a[] = {1, a, a2, a2 * a, a2 * a2};
  static constexpr float of_b[] = {1, b, b2, b2 * b, b2 * b2};
  const auto& m = line.at;
  const Vec at_a[] = {m[1] + m[2], m[1] - m[2]};
  const Vec at_b[] = {Side == 6 ? m[3] + m[4] : m[3], Side == 6 ? m[3] - m[4] : m[3]};
  return line_of<Length>([&](int power) HWY_ATTR {
    if (power == 0) return m[0] + at_a[0] + at_b[0];
    const Vec rest = power + 1 == Length ? times_plus(at_b[power % 2], of_b[power], m[Side - 1])
                                         : at_b[power % 2] * splat(of_b[power]);
    return times_plus(at_a[power % 2], of_a[power], rest);
  });
}

/// Divides by the denominators of Lagrange's polynomials. Infinity has none.
template <int Side>
HWY_INLINE Line<Side> over_denominators(const Line<Side>& line) {
  static constexpr float of_six[] = {a2 * b2, 2 * a2 * (a2 - b2), 2 * a2 * (a2 - b2),
                                     2 * b2 * (b2 - a2), 2 * b2 * (b2 - a2)};
  static constexpr float of_five[] = {a2 * b, 2 * a2 * (a - b), -2 * a2 * (a + b), b * (b2 - a2)};
  return line_of<Side>([&](int point) HWY_ATTR {
    if (point + 1 == Side) return line.at[point];
    return line.at[point] * splat(1 / (Side == 6 ? of_six[point] : of_five[point]));
  });
}

template <int Taps, int Side>
HWY_INLINE Line<Side> weight_line(const Line<Taps>& line) {
  return over_denominators(evaluate<Taps, Side>(line));
}

template <int Side, int Taps>
HWY_INLINE Line<Taps> weight_grad_line(const Line<Side>& line) {
  return sum_powers<Side, Taps>(over_denominators(line));
}

}  // namespace dagweft::onednn::HWY_NAMESPACE::winograd
HWY_AFTER_NAMESPACE();

#endif
