// Which points a sweep tries, and which trials it stops.

#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/api/jobs/sweep/median_rule.hpp>
#include <dagweft/api/jobs/sweep/search_space.hpp>

namespace dagweft {
namespace {

TEST_CASE("sweep: lists make a grid, and may hold JSON with commas") {
  const SearchSpace space({R"(a=[1,2], {"b":"x,\"]"},relu)", "b=1,2"}, 0);
  CHECK(space.variations()[0].listed ==
        std::vector<std::string>{"[1,2]", R"({"b":"x,\"]"})", "relu"});
  REQUIRE(space.grid_size() == 6);
  std::set<SearchSpace::Point> points;
  for (int index = 0; index < 6; ++index) points.insert(space.point(index));
  CHECK(points.size() == 6);
  CHECK(SearchSpace({"block=std:resnet"}, 0).point(0) == SearchSpace::Point{"std:resnet"});
  for (const char* wrong :
       {"a", "=1", "a=1,,2", "a=[1,2", "a=log:0:1", "a=log:1", "a=2:1", "a=log:1:inf"})
    CHECK_THROWS_AS(SearchSpace({wrong}, 0), UsageError);
  CHECK_THROWS_AS(SearchSpace({"a=1", "a=2"}, 0), UsageError);
}

TEST_CASE("sweep: the first points spread evenly over each range, as the seed decides") {
  const std::vector<std::string> ranges = {"lr=log:1e-8:1", "depth=1:3", "decay=0.99:0.9999"};
  const SearchSpace space(ranges, 1);
  std::set<double> decades;
  std::multiset<std::string> depths;
  std::set<double> decays;
  for (int index = 0; index < 9; ++index) {
    const SearchSpace::Point point = space.point(index);
    decades.insert(std::floor(std::log10(std::stod(point[0]))));
    depths.insert(point[1]);
    decays.insert(std::stod(point[2]));
  }
  CHECK(decades == std::set<double>{-8, -7, -6, -5, -4, -3, -2, -1});
  CHECK(depths == std::multiset<std::string>{"1", "1", "1", "2", "2", "2", "3", "3", "3"});
  CHECK(decays.size() == 9);
  CHECK((*decays.begin() >= 0.99 && *decays.rbegin() <= 0.9999));
  CHECK(SearchSpace(ranges, 1).point(3) == space.point(3));
  CHECK(SearchSpace(ranges, 2).point(3) != space.point(3));
}

TEST_CASE("sweep: a trial is stopped if it is behind the median and cannot catch up") {
  MedianRule rule;
  const auto stops_flat = [&](double share, double cost) {
    return rule.stops(LearningCurve({{0, cost}, {share, cost}}));
  };
  for (const double last : {1.0, 2.0, 3.0}) {
    CHECK_FALSE(stops_flat(0.5, 100));
    // Each ended early, at 0.6 of its planned length.
    rule.add_completed(LearningCurve({{0.1, last + 9}, {0.25, last + 4}, {0.5, last}, {0.6, last}}),
                       last);
  }
  CHECK_FALSE(stops_flat(0.1, 100));
  CHECK(stops_flat(0.25, 6.5));
  CHECK_FALSE(stops_flat(0.25, 5.5));
  CHECK(stops_flat(0.9, 2.5));
  CHECK_FALSE(stops_flat(1, 100));
  CHECK_FALSE(rule.stops(LearningCurve({{0.5, 5}, {0.9, 2.5}})));

  LearningCurve curve;
  for (const auto& [epoch, accuracy] : {std::pair{1, 0.8}, {2, 0.7}}) {
    curve.add({{"epoch", epoch}, {"step", 10 * epoch}, {"val_accuracy", accuracy}}, "val_accuracy",
              {{"epochs", 100}, {"max_steps", 40}});
  }
  CHECK(curve.points().back().share == 0.5);
  CHECK(curve.cost_at(0.5) == -0.8);
}

}  // namespace
}  // namespace dagweft
