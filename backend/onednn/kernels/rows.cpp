#include <dagweft/backend/onednn/kernels/rows.hpp>

#include <algorithm>
#include <cmath>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include <dagweft/backend/onednn/kernels/transpose-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

void softmax_rows(RowShape shape, bool logarithm, const float* x, float* y) {
  for (int64_t row = 0; row < shape.rows; ++row, x += shape.width, y += shape.width) {
    const Exponentials powers =
        exponentiate(x, y, shape.width, 1, [&](auto at, Vec shares) HWY_ATTR {
          if (!logarithm) at.store(shares, y);
        });
    if (!logarithm) continue;
    const Vec log_sum = splat(std::log(powers.sum));
    sweep(shape.width,
          [&](auto at) HWY_ATTR { at.store(at.load(x) - splat(powers.shift) - log_sum, y); });
  }
}

/// Up to `lanes` rows that each fit in a vector. Once they are transposed, a row has one lane, so
/// its maximum and its sum need no shuffles.
void cross_entropy_square(RowShape shape, int32_t ignored, const float* logits,
                          const int32_t* labels, float* loss, float* residual) {
  const auto width = static_cast<size_t>(shape.width);
  const Rest rows{0, static_cast<size_t>(shape.rows)};
  Vec square[lanes];
  for (int64_t row = 0; row < lanes; ++row)
    square[row] = row < shape.rows ? Rest{row * shape.width, width}.load(logits) : splat(0);
  transpose(square);
  const std::span classes(square, width);
  const IntVec label = hn::LoadN(ints, labels, rows.count);
  const auto is_label = [&](int64_t index) HWY_ATTR {
    return hn::RebindMask(floats, label == hn::Set(ints, static_cast<int32_t>(index)));
  };
  Vec shift = classes[0];
  for (const Vec logit : classes) shift = hn::Max(shift, logit);
  Vec sum = splat(0);
  Vec chosen = splat(0);
  for (int64_t index = 0; index < shape.width; ++index) {
    chosen = hn::IfThenElse(is_label(index), classes[index], chosen);
    sum += classes[index] = exp(classes[index] - shift);
  }
  const Vec share = splat(1) / sum;
  for (int64_t index = 0; index < shape.width; ++index) {
    const Vec target = hn::IfThenElseZero(is_label(index), splat(1));
    classes[index] = hn::IfThenZeroElse(is_label(ignored), classes[index] * share - target);
  }
  const Vec log_sum = hn::IfThenElse(hn::IsNaN(sum), sum, hn::Log(floats, sum));
  rows.store(hn::IfThenZeroElse(is_label(ignored), log_sum + (shift - chosen)), loss);
  transpose(square);
  for (int64_t row = 0; row < shape.rows; ++row)
    Rest{row * shape.width, width}.store(square[row], residual);
}

void cross_entropy_rows(RowShape shape, int32_t ignored, const float* logits, const int32_t* labels,
                        float* loss, float* residual) {
  const int64_t width = shape.width;
  if (width <= lanes) {
    for (int64_t row = 0; row < shape.rows; row += lanes) {
      cross_entropy_square({std::min(lanes, shape.rows - row), width}, ignored,
                           logits + row * width, labels + row, loss + row, residual + row * width);
    }
    return;
  }
  for (int64_t row = 0; row < shape.rows; ++row, logits += width, residual += width) {
    const int32_t label = labels[row];
    if (label == ignored) {
      loss[row] = 0;
      std::fill_n(residual, width, 0.F);
      continue;
    }
    const Exponentials powers =
        exponentiate(logits, residual, width, 1, [&](auto at, Vec shares) HWY_ATTR {
          const auto is_label =
              hn::RebindMask(floats, hn::Iota(ints, at.index) == hn::Set(ints, label));
          at.store(hn::MaskedSubOr(shares, is_label, shares, splat(1)), residual);
        });
    loss[row] = std::log(powers.sum) + (powers.shift - logits[label]);
  }
}

struct Standardizer {
  Vec mean;
  Vec inverse_deviation;

  HWY_INLINE Vec operator()(Vec x) const { return (x - mean) * inverse_deviation; }
};

HWY_INLINE Standardizer standardizer(const float* x, int64_t width, RowNorm norm) {
  const float share = 1 / static_cast<float>(width);
  Vec sum = splat(0);
  if (norm.centred) sweep(width, [&](auto at) HWY_ATTR { sum += at.load(x); });
  const Vec mean = splat(total(sum) * share);
  Vec squares = splat(0);
  sweep(width, [&](auto at) HWY_ATTR {
    const Vec centred = at.trim(at.load(x) - mean);
    squares = hn::MulAdd(centred, centred, squares);
  });
  return {mean, splat(1) / hn::Sqrt(splat(total(squares) * share + norm.eps))};
}

void norm_rows(RowShape shape, RowNorm norm, const float* x, const float* weight, const float* bias,
               float* y) {
  for (int64_t row = 0; row < shape.rows; ++row, x += shape.width, y += shape.width) {
    const Standardizer standardize = standardizer(x, shape.width, norm);
    sweep(shape.width, [&](auto at) HWY_ATTR {
      at.store(hn::MulAdd(standardize(at.load(x)), at.load(weight), at.load(bias)), y);
    });
  }
}

void norm_rows_backward(RowShape shape, RowNorm norm, const float* g, const float* x,
                        const float* weight, float* x_grad, float* weight_grad, float* bias_grad) {
  const int64_t width = shape.width;
  const float share = 1 / static_cast<float>(width);
  for (int64_t row = 0; row < shape.rows; ++row, g += width, x += width, x_grad += width) {
    const Standardizer standardize = standardizer(x, width, norm);
    Vec sum = splat(0);
    Vec projection = splat(0);
    sweep(width, [&](auto at) HWY_ATTR {
      const Vec upstream = at.load(g);
      const Vec standard = standardize(at.load(x));
      const Vec scaled = upstream * at.load(weight);
      sum += scaled;
      projection = hn::MulAdd(scaled, standard, projection);
      at.store(hn::MulAdd(upstream, standard, at.load(weight_grad)), weight_grad);
      at.store(upstream + at.load(bias_grad), bias_grad);
    });
    const Vec offset = splat(norm.centred ? total(sum) * share : 0);
    const Vec slope = splat(total(projection) * share);
    sweep(width, [&](auto at) HWY_ATTR {
      const Vec explained = hn::MulAdd(standardize(at.load(x)), slope, offset);
      at.store(hn::MulSub(at.load(g), at.load(weight), explained) * standardize.inverse_deviation,
               x_grad);
    });
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(softmax_rows);
HWY_EXPORT(cross_entropy_rows);
HWY_EXPORT(norm_rows);
HWY_EXPORT(norm_rows_backward);

void softmax(RowShape shape, bool logarithm, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(softmax_rows)(shape, logarithm, x, y);
}

void cross_entropy(RowShape shape, int32_t ignored, const float* logits, const int32_t* labels,
                   float* loss, float* residual) {
  HWY_DYNAMIC_DISPATCH(cross_entropy_rows)(shape, ignored, logits, labels, loss, residual);
}

void row_norm(RowShape shape, RowNorm norm, const float* x, const float* weight, const float* bias,
              float* y) {
  HWY_DYNAMIC_DISPATCH(norm_rows)(shape, norm, x, weight, bias, y);
}

void row_norm_backward(RowShape shape, RowNorm norm, const float* g, const float* x,
                       const float* weight, float* x_grad, float* weight_grad, float* bias_grad) {
  HWY_DYNAMIC_DISPATCH(norm_rows_backward)(shape, norm, g, x, weight, x_grad, weight_grad,
                                           bias_grad);
}

}  // namespace dagweft::onednn
#endif
