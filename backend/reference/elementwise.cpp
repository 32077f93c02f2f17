#include <cmath>
#include <functional>

#include <dagweft/backend/reference/kernels.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/draws.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft::reference {
namespace {

Kernels::mapped_type each_element(double (*formula)(double)) {
  return [formula](const Operands& in) {
    return tabulate(in.shape, [&](const Index& at) { return formula(in.input()[at]); });
  };
}

Kernels::mapped_type each_pair(const std::function<double(double, double)>& formula) {
  return [formula](const Operands& in) {
    return tabulate(in.shape,
                    [&](const Index& at) { return formula(in.input(0)[at], in.input(1)[at]); });
  };
}

double converted(double value, DType dtype) {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  return dtype == DType::int32 ? std::trunc(value) : value;
}

/// The constant is rounded to float32, as in the fast backend, so that comparisons with it agree.
DoubleTensor full_of(const Operands& in) {
  const double value = converted(attr::Full(in.node).value(), in.dtype);
  return DoubleTensor(in.shape, in.dtype == DType::float32 ? static_cast<float>(value) : value);
}

DoubleTensor random_draws(const Operands& in) {
  const uint64_t key =
      derive_key(attr::RandomUniform(in.node).key(), static_cast<int32_t>(in.input().values[0]));
  DoubleTensor result(in.shape);
  auto place = static_cast<uint32_t>(attr::RandomUniform(in.node).first());
  for (double& value : result.values) value = random_uniform(key, place++);
  return result;
}

DoubleTensor row_draws(const Operands& in) {
  return tabulate(in.shape, [&](const Index& at) {
    const auto half = [&](int64_t column) {
      return static_cast<int32_t>(in.input()[{at[0], column}]);
    };
    return random_uniform(key_of_row(attr::RowDraws(in.node).key(), half(0), half(1)), at[1]);
  });
}

}  // namespace

Kernels elementwise_kernels() {
  return {
      {OpId::full, full_of},
      {OpId::constant, [](const Operands& in) { return DoubleTensor(*in.node.data); }},
      {OpId::random_uniform, random_draws},
      {OpId::row_draws, row_draws},

      {OpId::add, each_pair(std::plus())},
      {OpId::sub, each_pair(std::minus())},
      {OpId::mul, each_pair(std::multiplies())},
      {OpId::div, each_pair(std::divides())},
      {OpId::pow, each_pair([](double a, double b) { return std::pow(a, b); })},
      {OpId::maximum, each_pair([](double a, double b) { return a > b || std::isnan(a) ? a : b; })},
      {OpId::minimum, each_pair([](double a, double b) { return a < b || std::isnan(a) ? a : b; })},
      {OpId::eq, each_pair(std::equal_to())},
      {OpId::ne, each_pair(std::not_equal_to())},
      {OpId::lt, each_pair(std::less())},
      {OpId::le, each_pair(std::less_equal())},
      {OpId::gt, each_pair(std::greater())},
      {OpId::ge, each_pair(std::greater_equal())},
      {OpId::relu_backward, each_pair([](double g, double y) { return y > 0 ? g : 0; })},

      {OpId::expand, each_element([](double x) { return x; })},
      {OpId::neg, each_element([](double x) { return -x; })},
      {OpId::abs, each_element([](double x) { return std::abs(x); })},
      {OpId::sign,
       each_element([](double x) { return (x > 0 ? 1.0 : 0.0) - (x < 0 ? 1.0 : 0.0); })},
      {OpId::exp, each_element([](double x) { return std::exp(x); })},
      {OpId::expm1, each_element([](double x) { return std::expm1(x); })},
      {OpId::log, each_element([](double x) { return std::log(x); })},
      {OpId::log1p, each_element([](double x) { return std::log1p(x); })},
      {OpId::sqrt, each_element([](double x) { return std::sqrt(x); })},
      {OpId::sin, each_element([](double x) { return std::sin(x); })},
      {OpId::cos, each_element([](double x) { return std::cos(x); })},
      {OpId::erf, each_element([](double x) { return std::erf(x); })},
      {OpId::relu, each_element([](double x) { return x < 0 ? 0 : x; })},
      {OpId::tanh, each_element([](double x) { return std::tanh(x); })},
      {OpId::sigmoid, each_element([](double x) { return 1 / (1 + std::exp(-x)); })},

      {OpId::cast,
       [](const Operands& in) {
         return tabulate(in.shape,
                         [&](const Index& at) { return converted(in.input()[at], in.dtype); });
       }},
      {OpId::where,
       [](const Operands& in) {
         return tabulate(
             in.shape, [&](const Index& at) { return in.input(in.input()[at] != 0 ? 1 : 2)[at]; });
       }},
  };
}

}  // namespace dagweft::reference
