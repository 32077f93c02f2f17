#include <cmath>
#include <limits>

#include <dagweft/backend/reference/kernels.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/window.hpp>

// Ops that combine many elements into each of their results.

namespace dagweft::reference {
namespace {

/// Folds the input over the axes in `dim`.
DoubleTensor fold(const Operands& in, double start, double (*combine)(double, double)) {
  Sizes kept(in.input().shape.size(), 1);
  if (const std::optional<Sizes> axes = attr::Sum(in.node).dim()) {
    kept = in.input().shape;
    for (const int64_t axis : *axes) kept[in.axis(axis)] = 1;
  }
  DoubleTensor result(kept, start);
  for_each_index(in.input().shape,
                 [&](const Index& at) { result[at] = combine(result[at], in.input()[at]); });
  result.shape = in.shape;
  return result;
}

/// NaN counts as the largest of all, so that it shows in the result.
bool exceeds(double value, double best) {
  return value > best || (std::isnan(value) && !std::isnan(best));
}

DoubleTensor resample_axis(const Operands& in) {
  const int64_t axis = in.dim();
  const Windows windows = windows_of(in.node, axis, in.input().shape[axis], in.shape[axis]);
  return tabulate(in.shape, [&](const Index& at) {
    double total = 0;
    for (const Tap& tap : windows[at[axis]])
      total += tap.weight * in.input()[with(at, axis, tap.index)];
    return total;
  });
}

/// Consecutive matrices [rows, columns] in a tensor's values, each perhaps stored transposed.
struct Matrices {
  const DoubleTensor& tensor;
  int64_t rows;
  int64_t columns;
  bool transposed = false;

  double at(int64_t matrix, int64_t row, int64_t column) const {
    return tensor.values[matrix * rows * columns +
                         (transposed ? column * rows + row : row * columns + column)];
  }
};

DoubleTensor multiply(const Matrices& a, const Matrices& b, const Sizes& shape) {
  DoubleTensor result =
      tabulate({product(shape) / (a.rows * b.columns), a.rows, b.columns}, [&](const Index& at) {
        double total = 0;
        for (int64_t k = 0; k < a.columns; ++k)
          total += a.at(at[0], at[1], k) * b.at(at[0], k, at[2]);
        return total;
      });
  result.shape = shape;
  return result;
}

int64_t row_count(const DoubleTensor& x) { return std::ssize(x.values) / x.shape.back(); }

DoubleTensor dense(const Operands& in) {
  const DoubleTensor& x = in.input();
  DoubleTensor y = multiply(
      {x, row_count(x), x.shape.back()},
      {in.input(1), x.shape.back(), in.shape.back(), attr::Dense(in.node).transposed()}, in.shape);
  if (in.inputs.size() == 3)
    for_each_index(y.shape, [&](const Index& at) { y[at] += in.input(2)[at]; });
  return y;
}

DoubleTensor dense_weight_grad(const Operands& in) {
  const int64_t rows = row_count(in.input());
  return multiply({in.input(0), in.shape[0], rows, true}, {in.input(1), rows, in.shape[1]},
                  in.shape);
}

DoubleTensor batched_matmul(const Operands& in) {
  const bool flip_a = attr::BatchedMatmul(in.node).transpose_a();
  const int64_t inner = in.input().shape.end()[flip_a ? -2 : -1];
  return multiply({in.input(0), in.shape.end()[-2], inner, flip_a},
                  {in.input(1), inner, in.shape.back(), attr::BatchedMatmul(in.node).transpose_b()},
                  in.shape);
}

/// Calls `visit(x, w, y)` with the offsets of each term `y += x * w` of a convolution.
void for_each_term(const Operands& in, const DoubleTensor& x, const DoubleTensor& w,
                   const DoubleTensor& y,
                   const std::function<void(size_t, size_t, size_t)>& visit) {
  const Sizes stride = attr::Convolution(in.node).stride();
  const Sizes padding = attr::Convolution(in.node).padding();
  const Sizes dilation = attr::Convolution(in.node).dilation();
  const int64_t filters_a_group = w.shape[0] / attr::Convolution(in.node).groups();
  Index from(x.shape.size());
  for_each_index(y.shape, [&](const Index& to) {
    const int64_t filter = to[1];
    size_t weight = w.values.size() / w.shape[0] * filter;
    for_each_index(with(w.shape, 0, 1), [&](const Index& tap) {
      from[0] = to[0];
      from[1] = filter / filters_a_group * w.shape[1] + tap[1];
      bool inside = true;
      for (size_t axis = 2; axis < from.size(); ++axis) {
        from[axis] =
            to[axis] * stride[axis - 2] + tap[axis] * dilation[axis - 2] - padding[axis - 2];
        inside = inside && from[axis] >= 0 && from[axis] < x.shape[axis];
      }
      if (inside) visit(x.offset(from), weight, y.offset(to));
      ++weight;
    });
  });
}

DoubleTensor convolution(const Operands& in) {
  const DoubleTensor& x = in.input(0);
  const DoubleTensor& w = in.input(1);
  DoubleTensor y = tabulate(in.shape, [&](const Index& at) {
    return in.inputs.size() == 3 ? in.input(2).values[at[1]] : 0;
  });
  for_each_term(in, x, w, y,
                [&](size_t i, size_t j, size_t k) { y.values[k] += x.values[i] * w.values[j]; });
  return y;
}

DoubleTensor convolution_input_grad(const Operands& in) {
  const DoubleTensor& g = in.input(0);
  const DoubleTensor& w = in.input(1);
  DoubleTensor x(in.shape);
  for_each_term(in, x, w, g,
                [&](size_t i, size_t j, size_t k) { x.values[i] += w.values[j] * g.values[k]; });
  return x;
}

DoubleTensor convolution_weight_grad(const Operands& in) {
  const DoubleTensor& g = in.input(0);
  const DoubleTensor& x = in.input(1);
  DoubleTensor w(in.shape);
  for_each_term(in, x, w, g,
                [&](size_t i, size_t j, size_t k) { w.values[j] += x.values[i] * g.values[k]; });
  return w;
}

}  // namespace

Kernels contraction_kernels() {
  return {
      {OpId::sum,
       [](const Operands& in) {
         return fold(in, 0, [](double total, double x) { return total + x; });
       }},
      {OpId::amax,
       [](const Operands& in) {
         return fold(in, -std::numeric_limits<double>::infinity(),
                     [](double best, double x) { return exceeds(x, best) ? x : best; });
       }},
      {OpId::resample, resample_axis},
      {OpId::dense, dense},
      {OpId::dense_weight_grad, dense_weight_grad},
      {OpId::batched_matmul, batched_matmul},
      {OpId::convolution, convolution},
      {OpId::convolution_input_grad, convolution_input_grad},
      {OpId::convolution_weight_grad, convolution_weight_grad},
  };
}

}  // namespace dagweft::reference
