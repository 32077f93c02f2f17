#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>
#include <ranges>

#include <dagweft/data/forecast/series_grid.hpp>
#include <dagweft/data/starter/starter.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/random.hpp>

#include "fixture.hpp"

namespace dagweft::testing {
namespace {

/// The forecaster that `init` writes for a table of `t` and `y`.
struct StartedForecaster {
  explicit StartedForecaster(const std::string& table, int64_t horizon = 3,
                             std::string group = "") {
    write_file(folder / "t.csv", table);
    starter = make_starter({.data = folder / "t.csv",
                            .target = "y",
                            .group = std::move(group),
                            .time = "t",
                            .horizon = horizon,
                            .directory = folder / "."});
    network = build_network({starter.model, folder / "."});
    splits = open_splits({network}, folder / ".");
  }

  Dataset to_predict(const std::string& table = "") const {
    if (!table.empty()) write_file(folder / "t.csv", table);
    return open_dataset({network, false}, {"t.csv", folder / "."}, splits->fitted);
  }

  /// Of each series, with bars between the series.
  std::string future_times(const std::string& table = "") const {
    const Dataset data = to_predict(table);
    std::string text;
    for (int64_t sample = 0; sample < data.size(); ++sample) {
      const ForecastWindow window = data.grid()->window(data.row(sample));
      for (int64_t step = 0; step < data.grid()->horizon; ++step) {
        text += step > 0 ? ";" : (sample > 0 ? "|" : "");
        text += data.grid()->time_text(window.series.time_at(window.origin + step));
      }
    }
    return text;
  }

  int64_t var(const char* name) const { return starter.model["vars"][name].integer(); }

  Scratch folder;
  Starter starter;
  Network network;
  std::optional<Splits> splits;
};

/// `times` has semicolons between them.
std::string table_at(std::string_view times) {
  std::string table = "t,y\n";
  for (int value = 0; const auto time : std::views::split(times, ';'))
    table += fmt::format("\"{}\",{}\n", std::string(time.begin(), time.end()), ++value);
  return table;
}

/// A row for each step for which `time_of` gives a text.
std::string table_of_steps(int steps, const std::function<std::string(int)>& time_of,
                           const std::function<double(int)>& value_of) {
  std::string table = "t,y\n";
  for (int step = 0; step < steps; ++step) {
    if (!time_of(step).empty()) table += fmt::format("{},{}\n", time_of(step), value_of(step));
  }
  return table;
}

/// From Monday the 1st of January 2024.
std::string hour_in_january(int hour) {
  return fmt::format("2024-01-{:02} {:02}:00", hour / 24 + 1, hour % 24);
}

std::string refusal_by(const std::function<void()>& action) try {
  action();
  return "";
} catch (const Error& error) {
  return render(error.diagnostics());
}

std::vector<float> steps_in(const Dataset& data, const char* input, int64_t sample, int64_t count) {
  std::vector<float> values(count);
  data.read(input, {&sample, 1}, values.data());
  return values;
}

TEST_CASE("forecasts: the future times follow the calendar, and are written as the table's") {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"2023-08-31;2023-09-30;2023-10-31;2023-11-30;2023-12-31",
       "2024-01-31;2024-02-29;2024-03-31"},
      {"2022-08-30;2022-09-30;2022-10-30;2022-11-30;2022-12-30",
       "2023-01-30;2023-02-28;2023-03-30"},
      {"2023-08-31;2023-09-29;2023-10-31;2023-11-30;2023-12-29",
       "2024-01-31;2024-02-29;2024-03-29"},
      {"2023-03-31;2023-06-30;2023-09-30;2023-12-31;2024-06-30",
       "2024-09-30;2024-12-31;2025-03-31"},
      {"2019-02-28;2020-02-29;2021-02-28;2022-02-28;2023-02-28",
       "2024-02-29;2025-02-28;2026-02-28"},
      {"23.02.2024;24.02.2024;25.02.2024;26.02.2024;27.02.2024",
       "28.02.2024;29.02.2024;01.03.2024"},
      {"2/23/2023;2/24/2023;2/25/2023;2/26/2023;2/27/2023", "2/28/2023;3/1/2023;3/2/2023"},
      {"2024-01-01;2024-01-08;2024-01-15;2024-01-22;2024-01-30",
       "2024-02-05;2024-02-12;2024-02-19"},
      {"2024-01-01;2024-01-29;2024-02-26;2024-03-25;2024-04-22",
       "2024-05-20;2024-06-17;2024-07-15"},
      {"2020-W47;2020-W48;2020-W49;2020-W50;2020-W51", "2020-W52;2020-W53;2021-W01"},
      {"2023 Jul;2023 Aug;2023 Sep;2023 Oct;2023 Nov", "2023 Dec;2024 Jan;2024 Feb"},
      {"202307;202308;202309;202310;202311", "202312;202401;202402"},
      {"Q3 2022;Q4 2022;Q1 2023;Q2 2023;Q3 2023", "Q4 2023;Q1 2024;Q2 2024"},
      {"1990;1995;2000;2005;2010", "2015;2020;2025"},
      {"2023.5;2023.583;2023.667;2023.75;2023.833", "2023.917;2024;2024.083"},
      {"2024-12-31T22:30+01:00;2024-12-31T22:45+01:00;2024-12-31T23:00+01:00;2024-12-31T23:15+01:"
       "00;"
       "2024-12-31T23:30+01:00",
       "2024-12-31T23:45+01:00;2025-01-01T00:00+01:00;2025-01-01T00:15+01:00"},
  };
  for (const auto& [past, future] : cases) {
    CAPTURE(past);
    CHECK(StartedForecaster(table_at(past)).future_times() == std::string(future));
  }
}

TEST_CASE("forecasts: closed days and hours are passed over, and a holiday is a missing step") {
  const auto working_day = [](int day) {
    return day % 7 > 4 || day == 14 ? "" : fmt::format("2024-01-{:02}", day + 1);
  };
  const StartedForecaster days(table_of_steps(25, working_day, std::identity()));
  CHECK(days.future_times() == "2024-01-26;2024-01-29;2024-01-30");
  CHECK(days.var("season") == 5);
  CHECK(days.to_predict().grid()->gaps() == "1 step without a row");
  CHECK_MENTIONS(refusal_by([&] { days.to_predict(table_at("2024-01-26;2024-01-27")); }), "row 3",
                 "outside the model's weekdays");

  const auto office_hour = [](int hour) {
    return hour / 24 % 7 > 4 || hour % 24 < 9 || hour % 24 > 16 ? "" : hour_in_january(hour);
  };
  const StartedForecaster hours(table_of_steps(11 * 24 + 16, office_hour, std::identity()));
  CHECK(hours.future_times() == "2024-01-12 16:00;2024-01-15 09:00;2024-01-15 10:00");
  CHECK(hours.var("season") == 8);
}

TEST_CASE("forecasts: the values decide the season where the calendar does not") {
  const auto noise = [](int step) { return random_uniform(7, step); };
  const auto wave = [&](int step, double length) {
    return 2 * std::sin(2 * std::numbers::pi * step / length) + noise(step);
  };
  const auto season_of = [](int steps, const auto& time_of, const auto& value_of) {
    return StartedForecaster(table_of_steps(steps, time_of, value_of)).var("season");
  };
  const auto count = [](int step) { return std::to_string(step); };
  const auto year = [](int step) { return std::to_string(1900 + step); };
  CHECK(season_of(120, count, [&](int step) { return wave(step, 9) + step / 10.0; }) == 9);
  CHECK(season_of(120, count, noise) == 1);
  CHECK(season_of(120, year, [&](int step) { return wave(step, 9); }) == 1);
  CHECK(season_of(720, hour_in_january, [&](int hour) { return wave(hour, 24); }) == 24);
  CHECK(season_of(720, hour_in_january,
                  [&](int hour) { return wave(hour, 24) + 3 * (hour / 24 % 7 > 4); }) == 168);
}

TEST_CASE("forecasts: each series is forecast from its own end, with NaN for what it lacks") {
  const StartedForecaster started(
      "a,b,t,y\nx,2,6,16\nx,1,1,1\nx,1,6,6\nx,1,2,2\ny,1,2,7\nx,1,3,\nx,1,5,5\nx,1,7,7\nx,2,7,17\n",
      2, "a,b");
  CHECK(started.future_times() == "8;9|8;9|3;4");
  const Dataset data = started.to_predict();
  CHECK(data.grid()->series[1].name == std::vector<std::string>{"x", "2"});
  const std::vector<float> past = steps_in(data, "past", 0, started.var("length"));
  CHECK(fmt::to_string(fmt::join(std::span(past).last(8), " ")) == "nan 1 2 nan nan 5 6 7");
  CHECK(data.grid()->series[0].seasonal_naive(7, 8, 3) == 6);
  CHECK(data.grid()->series[0].seasonal_naive(6, 6, 3) == 1);
  CHECK(data.grid()->series[0].seasonal_naive(4, 5, 3) == 2);

  CHECK(started.future_times("a,b,t,y\nx,1,1,5\nx,1,2,\n") == "3;4");
  CHECK(started.future_times("a,b,t,y\nx,1,1,5\nx,1,2,\nx,1,3,\n") == "2;3");
  CHECK_MENTIONS(std::string(started.to_predict("a,b,t,y\nx,1,1,5\nz,1,1,\n").why_unanswerable(1)),
                 "z, 1", "no value");
}

TEST_CASE("forecasts: all series are held out from one time on, and training sees none of that") {
  std::string table = "shop,t,y\n";
  for (int time = 0; time < 60; ++time) {
    table += fmt::format("whole,{0},{0}\n", time);
    table += fmt::format("{},{},{}\n", time < 30 ? "early" : "late", time, time);
  }
  const StartedForecaster started(table, 4, "shop");
  const auto range_of_targets = [](const Dataset& data) {
    std::pair<float, float> range(INFINITY, -INFINITY);
    for (int64_t sample = 0; sample < data.size(); ++sample) {
      for (const float time : steps_in(data, "future", sample, 4))
        range = {std::fmin(range.first, time), std::fmax(range.second, time)};
    }
    return range;
  };
  // Two horizons are a quarter of the typical series, so a quarter of the values is held out.
  CHECK(range_of_targets(started.splits->train).second == 44);
  CHECK(range_of_targets(*started.splits->validation) == std::pair(45.F, 59.F));
  CHECK(started.splits->validation->size() == 2 * 12);
}

TEST_CASE("forecasts: the calendar is of the future steps") {
  const auto month = [](int step) {
    return fmt::format("{}-{:02}", 2021 + step / 12, step % 12 + 1);
  };
  const StartedForecaster started(table_of_steps(36, month, std::identity()));
  const std::vector<float> calendar = steps_in(started.to_predict(), "calendar", 0, 3 * 9);
  // January, February and March 2024 have 23, 21 and 21 working days.
  CHECK(are_near({calendar[8], calendar[17], calendar[26]},
                 {23 - 31 * 5 / 7.F, 21 - 29 * 5 / 7.F, 21 - 31 * 5 / 7.F}));
  CHECK(are_near({calendar[0], calendar[1], calendar[18], calendar[19]}, {0, 1, 0.86, 0.51}, 0.02));
}

TEST_CASE("forecasts: tables that are no regular series are refused, with the cause") {
  const auto refusal = [](const std::string& table, int64_t horizon = 3) {
    return refusal_by([&] { const StartedForecaster started(table, horizon); });
  };
  std::string twins = "note,shop,t,y\n";
  for (int time = 0; time < 9; ++time)
    twins += fmt::format("{0},a,{1},1\n{0},b,{1},2\n", time % 2, time);
  CHECK_MENTIONS(refusal(twins), "row 3 has the same `t` as", "`shop` would tell the series apart",
                 "group");
  CHECK_MENTIONS(refusal(table_at("1;2;3;3;4;5")), "row 5", "keep one row for each time");
  CHECK_MENTIONS(refusal(table_at("1;2;3;4;5;6"), 6), "has 6 values", "needs 7");
  CHECK_MENTIONS(refusal(table_at("a;b;c;d;e")), "row 2", "is no date or number");
  CHECK_MENTIONS(refusal(table_at("1;2;3;4;5;9999999")), "row 7", "9999994 steps after");
  CHECK_MENTIONS(refusal(table_at("1;138;211;1001;1494;2011")), "all rows are further apart");
  CHECK_MENTIONS(refusal(table_at("1;2;138;211;1001;1494")), "no regular step");
  CHECK_MENTIONS(refusal("t,y\n1,1\n2,2\n3,1e35\n4,4\n5,5\n"), "row 4", "too large");

  const StartedForecaster weekly(
      table_at("2024-01-01;2024-01-08;2024-01-15;2024-01-22;2024-01-29"));
  const auto misfit = [&](const char* times) {
    return refusal_by([&] { weekly.to_predict(table_at(times)); });
  };
  CHECK_MENTIONS(misfit("2024-01-01;2024-01-02;2024-01-03"), "is the same step as", "every week");
  CHECK_MENTIONS(misfit("2024-01-01;2024-02-01;2024-03-01;2024-04-01"), "further apart");
  CHECK_MENTIONS(misfit("1;2;3"), "is a number");
}

}  // namespace
}  // namespace dagweft::testing
