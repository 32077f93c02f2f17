#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include <dagweft/ir/formula.hpp>

namespace dagweft::testing {
namespace {

TEST_CASE("lengths: a chain of strides stays one division") {
  SymInt height = SymInt::named("height");
  for (int halving = 0; halving < 5; ++halving) height = (height - 1) / 2 + 1;
  CHECK(to_string(height) == "(height + 31) / 32");
  const SymInt time = SymInt::named("time");
  CHECK(to_string(SymInt::named("batch") * time * 12 / (time * 4)) == "3 * batch");
  CHECK(time + 1 - time == 1);
  CHECK(2 * (time / 2) / 4 == time / 4);
  CHECK((time - 2) * (height + 3) * 6 / (2 * time - 4) == 3 * height + 9);
  CHECK(smaller(time, time / 2) == time / 2);
  CHECK(smaller(8, time) == smaller(time, 8));
}

TEST_CASE("lengths: a formula, as written and read again, has the value of its arithmetic") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 5000; ++trial) {
    const std::map<std::string, int64_t, std::less<>> sizes = {{"a", 1 + random() % 9},
                                                               {"b", 1 + random() % 9}};
    std::vector<std::pair<SymInt, int64_t>> made = {{-3, -3}, {1, 1}, {2, 2}, {6, 6}};
    for (const auto& [name, size] : sizes) made.insert(made.end(), 3, {SymInt::named(name), size});
    for (int step = 0; step < 5; ++step) {
      const auto [x, a] = made[step == 0 ? random() % made.size() : made.size() - 1];
      const auto [y, b] = made[random() % made.size()];
      if (b == 0 || y.terms().size() > 2 || to_string(x).size() + to_string(y).size() > 200) break;
      const auto quotient =
          static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
      const std::pair<SymInt, int64_t> choices[] = {{x + y, a + b},
                                                    {x - y, a - b},
                                                    {x * y, a * b},
                                                    {x / y, quotient},
                                                    {smaller(x, y), std::min(a, b)},
                                                    {larger(x, y), std::max(a, b)}};
      const auto [length, value] = made.emplace_back(choices[random() % std::size(choices)]);
      INFO(to_string(length), " at ", sizes.at("a"), " and ", sizes.at("b"));
      REQUIRE(length.at(sizes) == value);
      REQUIRE(parse_formula(to_string(length)).at(sizes) == value);
      REQUIRE(!length.is_at_most(value - 1));
      REQUIRE(!length.is_at_least(value + 1));
    }
  }
}

}  // namespace
}  // namespace dagweft::testing
