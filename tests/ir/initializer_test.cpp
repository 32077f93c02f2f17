#include <dagweft/ir/initializer.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/expr.hpp>

namespace dagweft {
namespace {

using doctest::Approx;

Array initialized(const char* init, const Sizes& shape, uint64_t seed = 0, const char* name = "w") {
  Graph graph;
  emit_all(graph, OpId::variable, {},
           {{"name", name},
            {"role", "parameter"},
            {"init", parse_json({.text = init})},
            {"shape", shape}});
  return initial_values(graph.nodes().back(), seed);
}

struct Spread {
  explicit Spread(const Array& values)
      : low(std::ranges::min(values.floats())), high(std::ranges::max(values.floats())) {
    const auto count = static_cast<double>(values.size());
    for (const double value : values.floats()) mean += value / count;
    for (const double value : values.floats()) deviation += std::pow(value - mean, 2) / count;
    deviation = std::sqrt(deviation);
  }

  double low, high, mean = 0, deviation = 0;
};

TEST_CASE("initializers: each has its mean, deviation and bounds") {
  struct Expected {
    const char* init;
    double mean, deviation, low = -HUGE_VAL, high = HUGE_VAL;
  };
  // The weight has a fan-in of 250 and a fan-out of 1000.
  const std::vector<Expected> table = {
      {R"({"type": "uniform", "a": -1, "b": 5})", 2, std::sqrt(3), -1, 5},
      {R"({"type": "normal", "mean": 3, "std": 0.5})", 3, 0.5},
      {R"({"type": "trunc_normal"})", 0, 0.8796, -2, 2},
      {R"({"type": "trunc_normal", "std": 0.02})", 0, 0.02},
      {R"({"type": "trunc_normal", "a": 50, "b": 1e9})", 50.02, 0.02, 50},
      {R"({"type": "xavier_uniform", "gain": 2})", 0, 0.08, -0.1386, 0.1386},
      {R"({"type": "xavier_normal"})", 0, 0.04},
      {R"({"type": "kaiming_uniform", "a": 2})", 0, 0.04, -0.0693, 0.0693},
      {R"({"type": "kaiming_normal"})", 0, std::sqrt(2.0 / 250)},
      {R"({"type": "kaiming_normal", "mode": "fan_out", "nonlinearity": "tanh"})", 0,
       5 / std::sqrt(9000)},
  };
  for (const Expected& expected : table) {
    INFO(std::string(expected.init));
    const Spread spread(initialized(expected.init, {200, 50, 5}));
    CHECK(std::abs(spread.mean - expected.mean) < 0.02 * expected.deviation);
    CHECK(spread.deviation == Approx(expected.deviation).epsilon(0.02).scale(0));
    CHECK(spread.low >= expected.low);
    CHECK(spread.high <= expected.high);
  }
  CHECK(initialized(R"({"type": "constant", "value": 2.5})", {2}) ==
        Array({2}, std::vector{2.5F, 2.5F}));
  CHECK(initialized(R"({"type": "ones"})", {}).at(0) == 1);
}

TEST_CASE("initializers: orthogonal gives orthonormal rows or columns, times the gain") {
  for (const Sizes& shape : {Sizes{7, 7}, Sizes{9, 4}, Sizes{3, 2, 5}, Sizes{1, 1}}) {
    const Array values = initialized(R"({"type": "orthogonal", "gain": 2})", shape);
    const int64_t rows = shape[0];
    const int64_t columns = values.size() / rows;
    const auto element = [&](int64_t vector, int64_t at) {
      return values.at(rows < columns ? vector * columns + at : at * columns + vector);
    };
    for (int64_t a = 0; a < std::min(rows, columns); ++a) {
      for (int64_t b = 0; b <= a; ++b) {
        double dot = 0;
        for (int64_t at = 0; at < std::max(rows, columns); ++at)
          dot += element(a, at) * element(b, at);
        CHECK(dot == Approx(a == b ? 4 : 0));
      }
    }
    CHECK(std::ranges::count(values.floats(), 0) == 0);
  }
}

TEST_CASE("initializers: values follow from the seed and the name") {
  const char* normal = R"({"type": "normal"})";
  CHECK(initialized(normal, {9}, 1, "a") == initialized(normal, {9}, 1, "a"));
  CHECK(initialized(normal, {9}, 1, "a") != initialized(normal, {9}, 2, "a"));
  CHECK(initialized(normal, {9}, 1, "a") != initialized(normal, {9}, 1, "b"));
}

TEST_CASE("initializers: what cannot be filled is refused") {
  CHECK_THROWS_WITH(initialized(R"({"type": "xavier_uniform"})", {5}),
                    doctest::Contains("needs at least 2 axes"));
  CHECK_THROWS_WITH(initialized(R"({"type": "uniform", "a": 2})", {5}),
                    doctest::Contains("above its upper bound"));
  CHECK_THROWS_WITH(initialized("null", {5}), doctest::Contains("has no initial values"));
}

}  // namespace
}  // namespace dagweft
