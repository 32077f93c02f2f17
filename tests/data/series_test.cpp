#include <doctest/doctest.h>

#include <fmt/format.h>

#include <dagweft/tests/data/fixture.hpp>

namespace dagweft::testing {
namespace {

/// Predicts `v` from its last two values, in the order of `t`.
struct Forecaster : DataFixture {
  explicit Forecaster(std::string_view table, std::string_view window = "",
                      std::string_view target = "")
      : DataFixture(regression_model(
            "2", "1",
            fmt::format(R"("train": "t.csv", "window": {{"length": 2, "sort_by": "t"{}}},
                     "inputs": {{"x": {{"column": "v"}}, "y": {{"column": "v"{}}}}})",
                        window, target))) {
    write("t.csv", table);
  }

  Numbers targets() { return values(splits().train, "y", 1); }
};

/// A row for each time, whose values count up from 1.
std::string series_at(const std::vector<std::string>& times) {
  std::string rows;
  for (size_t row = 0; row < times.size(); ++row)
    rows.insert(0, fmt::format("{},{}\n", times[row], row + 1));
  return "t,v\n" + rows;
}

TEST_CASE("series: months, quarters and weeks are sorted by time, or refused") {
  for (const std::vector<std::string>& times :
       std::vector<std::vector<std::string>>{{"11/2019", "12/2019", "01/2020", "02/2020"},
                                             {"11.2019", "12.2019", "01.2020", "02.2020"},
                                             {"Nov 2019", "Dec 2019", "Jan 2020", "Feb 2020"},
                                             {"Q3 2019", "Q4 2019", "Q1 2020", "Q2 2020"},
                                             {"2019Q3", "2019Q4", "2020Q1", "2020Q2"},
                                             {"201911", "201912", "202001", "202002"},
                                             {"20191230", "20191231", "20200101", "20200102"},
                                             {"2019-W51", "2019-W52", "2020-W01", "2020-W02"}}) {
    INFO(times[0]);
    CHECK(Forecaster(series_at(times)).targets() == Numbers{3, 4});
  }
  for (const std::vector<std::string>& times :
       std::vector<std::vector<std::string>>{{"Nov-14", "Dec-14", "Jan-15"},
                                             {"week 9", "week 10", "week 11"},
                                             {"W52-2019", "W01-2020", "W02-2020"}}) {
    CHECK_MENTIONS(Forecaster(series_at(times)).failure(), "column `t`", "cannot be sorted");
  }
}

TEST_CASE("series: no window spans a gap in a regular one") {
  const std::string months =
      series_at({"2020-01", "2020-02", "2020-03", "2020-09", "2020-10", "2020-11", "2020-12"});
  Forecaster fixture(months);
  const Splits splits = fixture.splits();
  CHECK(fixture.values(splits.train, "y", 1) == Numbers{3, 6, 7});
  CHECK_MENTIONS(fixture.notes, "`t` has 1 gap", "row 5");
  CHECK(Forecaster(months, R"(, "max_step": 200)").targets() == Numbers{3, 4, 5, 6, 7});
  CHECK(Forecaster(series_at({"1", "2", "9", "13", "40"})).targets() == Numbers{3, 4, 5});

  // The step is that of training, which a later file may be too short to show.
  fixture.write("later.csv", series_at({"2021-01", "2021-02", "2021-05", "2021-08", "2021-11"}));
  const Dataset later = fixture.unlabelled("later.csv", splits.fitted);
  CHECK(later.size() == 2);
  CHECK_MENTIONS(std::string(later.why_unanswerable(1)), "1 of the 2 rows", "since its last gap");
}

TEST_CASE("series: weekends and holidays are no gaps where there are only working days") {
  std::vector<std::string> days;
  for (int day = 1; day <= 31; ++day) {
    if (day % 7 != 6 && day % 7 != 0 && day != 15)
      days.push_back(fmt::format("2024-01-{:02}", day));
  }
  CHECK(Forecaster(series_at(days)).targets().size() == days.size() - 2);
}

TEST_CASE("series: two rows of one time are refused") {
  const std::string table =
      "t,shop,v\n1,1234567890123456781,1\n1,1234567890123456782,10\n2,1234567890123456781,2\n"
      "2,1234567890123456782,20\n3,1234567890123456781,3\n3,1234567890123456782,30\n";
  CHECK_MENTIONS(Forecaster(table).failure(), "row 3 has the same `t` as", "row 2", "window.by");
  CHECK(Forecaster(table, R"(, "by": "shop")").targets() == Numbers{3, 30});
}

TEST_CASE(
    "series: a missing value is filled from its own past, and the advice for a target works") {
  const std::string table =
      "t,s,v\n1,a,1\n2,a,2\n3,a,\n4,a,4\n5,a,5\n1,NA,100\n2,NA,200\n3,NA,300\n";
  CHECK_MENTIONS(Forecaster(table, R"(, "by": "s")").failure(), "row 4", R"("missing": "drop")");
  Forecaster fixture(table, R"(, "by": "s")", R"(, "missing": "drop")");
  const Dataset data = fixture.splits().train;
  CHECK(fixture.values(data, "x", 2) == Numbers{100, 200, 2, 2, 2, 4});
  CHECK(fixture.values(data, "y", 1) == Numbers{300, 4, 5});
}

}  // namespace
}  // namespace dagweft::testing
