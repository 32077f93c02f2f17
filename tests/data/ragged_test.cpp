#include <doctest/doctest.h>

#include <fmt/format.h>

#include <cmath>

#include <dagweft/data/open_source.hpp>
#include <dagweft/tests/data/fixture.hpp>

namespace dagweft::testing {
namespace {

/// Its outputs are `x` of that shape, and its mask and length. `settings` are those of `x`.
DataFixture measured(std::string_view shape, std::string_view settings = "") {
  return DataFixture(fmt::format(R"({{
    "inputs": {{"x": {{"shape": {}}}, "mask": {{"shape": ["batch", "time"]}},
               "n": {{"shape": ["batch"], "dtype": "int32"}}}},
    "nodes": [{{"name": "a", "op": "identity", "inputs": ["x"]}},
              {{"name": "b", "op": "identity", "inputs": ["mask"]}},
              {{"name": "c", "op": "identity", "inputs": ["n"]}}],
    "outputs": ["a", "b", "c"],
    "data": {{"inputs": {{"x": {{{}}}, "mask": {{"mask_of": "x"}}, "n": {{"length_of": "x"}}}}}}}})",
                                 shape, settings));
}

Splits splits_of(const DataFixture& fixture, Arrays arrays) {
  return open_splits({fixture.network}, {},
                     DataSource{.arrays = std::make_shared<const Arrays>(std::move(arrays))});
}

std::string refusal_of(const DataFixture& fixture, Arrays arrays) {
  try {
    splits_of(fixture, std::move(arrays));
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

Array counts(const std::vector<int32_t>& values) { return {{std::ssize(values)}, values}; }

TEST_CASE("ragged: every way to store lengths gives the same samples") {
  const DataFixture fixture = measured(R"(["batch", "time"])");
  const Array padded({2, 4}, {1, NAN, NAN, NAN, 2, 3, 4, NAN});
  for (const Arrays& arrays :
       {Arrays{{"x", Array({4}, {1, 2, 3, 4})}, {"x.lengths", counts({1, 3})}},
        Arrays{{"x", padded}, {"x.lengths", counts({1, 3})}},
        Arrays{{"x", padded}, {"n", counts({1, 3})}},
        Arrays{{"x", padded}, {"mask", Array({2, 4}, {1, 0, 0, 0, 1, 1, 1, 0})}}}) {
    const Splits splits = splits_of(fixture, arrays);
    CHECK(splits.fitted.sizes == DimensionSizes{{"time", 3}});
    CHECK(fitted_from_json(to_json(splits.fitted)).ragged == DimensionNames{"time"});
    CHECK(fixture.values(splits.train, "x", 3) == Numbers{1, 0, 0, 2, 3, 4});
    CHECK(fixture.values(splits.train, "mask", 3) == Numbers{1, 0, 0, 1, 1, 1});
    CHECK(fixture.values(splits.train, "n", 1) == Numbers{1, 3});
  }
}

TEST_CASE("ragged: without lengths, a mask is all ones") {
  const DataFixture fixture = measured(R"(["batch", "time"])");
  const Dataset data = splits_of(fixture, {{"x", Array({2, 2})}}).train;
  CHECK(fixture.values(data, "mask", 2) == Numbers{1, 1, 1, 1});
  CHECK(fixture.values(data, "n", 1) == Numbers{2, 2});
}

TEST_CASE("ragged: scaling is fitted to the real steps, and padding stays 0") {
  const double unit = std::sqrt(1.5);
  const DataFixture channels = measured(R"(["batch", 2, "time"])", R"("standardize": true)");
  Splits splits =
      splits_of(channels, {{"x", Array({2, 2, 3}, {1, 9, 9, 30, 9, 9, 2, 3, 9, 20, 10, 9})},
                           {"x.lengths", counts({1, 2})}});
  CHECK(are_near(channels.values(splits.train, "x", 4), {-unit, 0, unit, 0, 0, unit, 0, -unit}));

  const DataFixture plain = measured(R"(["batch", "time"])", R"("standardize": true)");
  splits = splits_of(plain, {{"x", Array({3}, {1, 2, 3})}, {"x.lengths", counts({1, 2})}});
  CHECK(are_near(plain.values(splits.train, "x", 2), {-unit, 0, 0, unit}));
}

TEST_CASE("ragged: lengths that cannot be right are refused") {
  const DataFixture fixture = measured(R"(["batch", "time"])");
  const Array padded({2, 3});
  CHECK_MENTIONS(refusal_of(fixture, {{"x", padded}, {"n", counts({1, 4})}}), "row 2",
                 "room for 3");
  CHECK_MENTIONS(refusal_of(fixture, {{"x", padded}, {"n", counts({0, 2})}}), "row 1",
                 "0 is no length");
  CHECK_MENTIONS(refusal_of(fixture, {{"x", Array({5})}, {"n", counts({1, 3})}}), "5 rows",
                 "add up to 4");
  CHECK_MENTIONS(
      refusal_of(fixture, {{"x", padded}, {"n", counts({1, 3})}, {"x.lengths", counts({2, 3})}}),
      "different lengths");
  CHECK_MENTIONS(refusal_of(fixture, {{"x", padded}, {"mask", Array({2, 3}, {0, 1, 1, 1, 1, 1})}}),
                 "row 1", "put the padding last");
  CHECK_MENTIONS(refusal_of(measured(R"(["batch", 3])"), {{"x", padded}}),
                 "a mask of `x` is [batch, 3]");
}

constexpr std::string_view visits =
    "who,day,dose,y\nb,2,20,4\na,1,1,5\nb,1,10,3\nc,7,100,8\nb,9,30,2\na,2,2,6\n";

TEST_CASE("ragged: each series of a table can be one sample") {
  const std::string data = R"("train": "t.csv", "window": {"by": "who", "sort_by": "day"})";
  DataFixture last = DataFixture::regressor(R"("time", 1)", "1", data);
  last.write("t.csv", visits);
  const Splits splits = last.splits();
  CHECK(last.notes.empty());
  CHECK(last.values(splits.train, "x", 3) == Numbers{1, 2, 0, 10, 20, 30, 100, 0, 0});
  CHECK(last.values(splits.train, "y", 1) == Numbers{6, 2, 8});

  DataFixture ahead = DataFixture::regressor(
      R"("time", 1)", "1",
      data + R"(, "inputs": {"x": {"column": "dose"}, "y": {"steps": "future"}})");
  ahead.write("t.csv", visits);
  const Splits forecast = ahead.splits();
  CHECK_MENTIONS(ahead.notes, "left out 1 series with fewer than 2 rows");
  CHECK(ahead.values(forecast.train, "x", 2) == Numbers{1, 0, 10, 20});
  CHECK(ahead.values(forecast.train, "y", 1) == Numbers{6, 2});
  const Dataset unlabelled = ahead.unlabelled("t.csv", forecast.fitted, "day");
  CHECK(ahead.values(unlabelled, "x", 3) == Numbers{1, 2, 0, 10, 20, 30, 100, 0, 0});
  CHECK(unlabelled.id(1) == "9");
}

}  // namespace
}  // namespace dagweft::testing
