#include <doctest/doctest.h>

#include <dagweft/train/bin_edges.hpp>

namespace dagweft {
namespace {

TEST_CASE("bin edges: they are the quantiles") {
  CHECK(quantile_edges({8, 1, 64, 2, 256, 4, 16, 128, 32}, 4) ==
        std::vector<float>{1, 4, 16, 64, 256});
}

TEST_CASE("bin edges: a common value leaves its bins to the rarer ones") {
  std::vector<float> values(1000, 0);
  values.insert(values.end(), {1, 2, 900});
  CHECK(quantile_edges(values, 6) == std::vector<float>{0, 0.5, 1, 1.5, 2, 451, 900});
  CHECK(quantile_edges({0, 1, 1, 0}, 4) == std::vector<float>{0, 0.25, 0.5, 0.75, 1});
  CHECK(quantile_edges({7}, 2) == std::vector<float>{7, 7, 7});
}

}  // namespace
}  // namespace dagweft
