#include <cmath>
#include <functional>

#include <dagweft/backend/reference/kernels.hpp>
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

/// A float is rounded as the fast backend holds it, so that comparisons with it agree.
DoubleTensor full_of(const Operands& in) {
  const double value = converted(in["value"].number(), in.dtype);
  return DoubleTensor(in.shape, in.dtype == DType::float32 ? static_cast<float>(value) : value);
}

DoubleTensor random_draws(const Operands& in) {
  const uint64_t key = derive_key(in["key"].integer(), static_cast<int32_t>(in.input().values[0]));
  DoubleTensor result(in.shape);
  auto place = static_cast<uint32_t>(in["first"].integer());
  for (double& value : result.values) value = random_uniform(key, place++);
  return result;
}

}  // namespace

Kernels elementwise_kernels() {
  return {
      {"full", full_of},
      {"constant", [](const Operands& in) { return DoubleTensor(*in.node.data); }},
      {"random_uniform", random_draws},

      {"add", each_pair(std::plus())},
      {"sub", each_pair(std::minus())},
      {"mul", each_pair(std::multiplies())},
      {"div", each_pair(std::divides())},
      {"pow", each_pair([](double a, double b) { return std::pow(a, b); })},
      {"maximum", each_pair([](double a, double b) { return a > b || std::isnan(a) ? a : b; })},
      {"minimum", each_pair([](double a, double b) { return a < b || std::isnan(a) ? a : b; })},
      {"eq", each_pair(std::equal_to())},
      {"ne", each_pair(std::not_equal_to())},
      {"lt", each_pair(std::less())},
      {"le", each_pair(std::less_equal())},
      {"gt", each_pair(std::greater())},
      {"ge", each_pair(std::greater_equal())},
      {"relu_backward", each_pair([](double g, double y) { return y > 0 ? g : 0; })},

      {"expand", each_element([](double x) { return x; })},
      {"neg", each_element([](double x) { return -x; })},
      {"abs", each_element([](double x) { return std::abs(x); })},
      {"sign", each_element([](double x) { return (x > 0 ? 1.0 : 0.0) - (x < 0 ? 1.0 : 0.0); })},
      {"exp", each_element([](double x) { return std::exp(x); })},
      {"expm1", each_element([](double x) { return std::expm1(x); })},
      {"log", each_element([](double x) { return std::log(x); })},
      {"log1p", each_element([](double x) { return std::log1p(x); })},
      {"sqrt", each_element([](double x) { return std::sqrt(x); })},
      {"sin", each_element([](double x) { return std::sin(x); })},
      {"cos", each_element([](double x) { return std::cos(x); })},
      {"erf", each_element([](double x) { return std::erf(x); })},
      {"relu", each_element([](double x) { return x < 0 ? 0 : x; })},
      {"tanh", each_element([](double x) { return std::tanh(x); })},
      {"sigmoid", each_element([](double x) { return 1 / (1 + std::exp(-x)); })},

      {"cast",
       [](const Operands& in) {
         return tabulate(in.shape,
                         [&](const Index& at) { return converted(in.input()[at], in.dtype); });
       }},
      {"where",
       [](const Operands& in) {
         return tabulate(
             in.shape, [&](const Index& at) { return in.input(in.input()[at] != 0 ? 1 : 2)[at]; });
       }},
  };
}

}  // namespace dagweft::reference
