#include <dagweft/data/starter/forecast_model.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <dagweft/data/forecast/calendar.hpp>
#include <dagweft/ir/model/escaping.hpp>

namespace dagweft {
namespace {

/// The future steps that an epoch holds at most. Neighbouring windows are much alike.
constexpr int64_t most_steps_in_an_epoch = 400'000;

int64_t count_steps(const SeriesGrid& grid) {
  int64_t steps = 0;
  for (const RegularSeries& series : grid.series) steps += series.size();
  return steps;
}

/// The swings of most amounts grow with their level, which a root evens out. A strong one would
/// make an outlier of each zero, and only blur values that hardly differ.
double power_for(const SeriesGrid& grid) {
  double least = INFINITY;
  double most = 0;
  for (const RegularSeries& series : grid.series) {
    for (const double value : series.values) {
      least = std::fmin(least, value);
      most = std::fmax(most, value);
    }
  }
  if (least < 0 || least > 0.9 * most) return 1;
  return least == 0 ? 0.5 : 0.25;
}

int64_t past_length(const SeriesGrid& grid, const Seasons& seasons) {
  const int64_t season = seasons.length;
  const int64_t wanted = std::max(std::min<int64_t>(8 * season, 1500), 3 * grid.horizon);
  // `classical_forecast` needs the last three.
  const int64_t steps = std::max(
      {std::min(wanted, typical_length(grid)), int64_t{32}, 3 * season, seasons.other + 8});
  return (steps + season - 1) / season * season;
}

/// Only cycles that the data has passed through twice. A network would take one turn for a trend.
Object calendar_for(const SeriesGrid& grid, int64_t season) {
  const Frequency& frequency = grid.frequency;
  Object calendar;
  if (!frequency.has_dates()) {
    if (season > 1) calendar.set("season", std::min<int64_t>(season / 2, 4));
    return calendar;
  }
  double first = INFINITY;
  double last = -INFINITY;
  for (const RegularSeries& series : grid.series) {
    first = std::min(first, series.time_at(0));
    last = std::max(last, series.time_at(series.size()));
  }
  const auto add = [&](const char* cycle, double days, int64_t most_harmonics) {
    const int64_t steps = std::llround(days / frequency.length());
    if (steps >= 2 && last - first >= 1.95 * days)
      calendar.set(cycle, std::min(steps / 2, most_harmonics));
  };
  add("year", 365.25, 4);
  if (frequency.length() == 1) add("month", 30.5, 2);
  if (frequency.length() <= 1) add("week", 7, 3);
  add("day", 1, 3);
  if (frequency.months() > 0 && frequency.months() <= 3) calendar.set("working_days", true);
  return calendar;
}

/// One that has no factor in common with the season, so that windows end at every step of it.
int64_t stride_for(const SeriesGrid& grid, int64_t season) {
  int64_t stride = std::min(count_steps(grid) * grid.horizon / most_steps_in_an_epoch + 1,
                            typical_length(grid) / 8 + 1);
  while (std::gcd(stride, season) > 1) ++stride;
  return stride;
}

Json::List forecast_nodes(const SeriesGrid& grid, const ForecastPlan& plan) {
  using List = Json::List;
  Object classical = {{"name", "classical"},
                      {"op", "classical_forecast"},
                      {"inputs", List{"scaled:values", "scaled:observed"}},
                      {"length", "$length"},
                      {"horizon", "$horizon"},
                      {"season", "$season"}};
  if (plan.seasons.other > 0) classical.set("lag", plan.seasons.other);
  List clues = {"classical:forecast", "classical:error", "classical:clues"};
  if (!plan.calendar.empty()) clues.emplace_back("calendar");
  List nodes = {Object{{"name", "scaled"},
                       {"op", "scale_by_past"},
                       {"inputs", List{"past"}},
                       {"power", plan.power}},
                classical,
                Object{{"name", "corrected"}, {"op", "learnt_correction"}, {"inputs", clues}}};
  for (const std::string output : {"forecast", "lower", "upper"}) {
    nodes.emplace_back(Object{{"name", output},
                              {"op", "unscale"},
                              {"inputs", List{"corrected:" + output, "scaled:units"}},
                              {"nonnegative", !grid.has_negatives}});
  }
  // The less the data holds, the less it may overrule the classical forecast. Windows overlap, the
  // more so the longer their horizon.
  const double evidence = static_cast<double>(count_steps(grid)) / std::sqrt(grid.horizon);
  nodes.emplace_back(
      Object{{"name", "loss"},
             {"op", "forecast_loss"},
             {"inputs", List{"future", "scaled:units", "classical:error", "corrected:forecast",
                             "corrected:reach", "corrected:change"}},
             {"caution", std::ceil(200 / std::sqrt(evidence)) / 100}});
  return nodes;
}

/// Short, and of a fixed length. Stopping early would follow the luck of a few held-out times, and
/// make their errors look smaller than those to come.
Object forecast_training(int64_t windows) {
  const int64_t batch_size = windows < 2'000 ? 32 : 64;
  return {{"loss", "loss"},
          {"optimizer", Object{{"type", "adamw"}, {"lr", 0.003}, {"weight_decay", 0.5}}},
          {"schedule", "cosine"},
          {"epochs", std::clamp<int64_t>(1'000 * batch_size / windows, 4, 10)},
          {"batch_size", batch_size},
          {"refit", true}};
}

}  // namespace

ForecastPlan plan_forecast(const SeriesGrid& grid) {
  ForecastPlan plan{.seasons = find_seasons(grid), .power = power_for(grid)};
  plan.length = past_length(grid, plan.seasons);
  plan.calendar = calendar_for(grid, plan.seasons.length);
  plan.validation =
      static_cast<double>(std::clamp<int64_t>(200 * grid.horizon / typical_length(grid), 20, 40)) /
      100;
  return plan;
}

Json forecast_model(const std::string& name, const SeriesGrid& grid, const ForecastPlan& plan,
                    Object data) {
  const auto shaped = [](auto... lengths) {
    return Object{{"shape", Json::List{"batch", lengths...}}};
  };
  const Object column = {{"column", grid.value_column.name}};
  Object inputs = {{"past", shaped("$length")}, {"future", shaped("$horizon")}};
  Object sources = {{"past", column}, {"future", column}};
  if (!plan.calendar.empty()) {
    const Calendar calendar(plan.calendar, grid.frequency, plan.seasons.length);
    inputs.set("calendar", shaped("$horizon", calendar.width()));
    sources.set("calendar", Object{{"calendar", plan.calendar}});
  }
  Object window = {{"sort_by", grid.time_column}, {"every", grid.frequency.settings()}};
  const std::vector<std::string>& groups = grid.group_columns;
  if (!groups.empty()) window.set("by", groups.size() == 1 ? Json(groups[0]) : Json(groups));
  const int64_t stride = stride_for(grid, plan.seasons.length);
  if (stride > 1) window.set("stride", stride);
  data.set("validation", plan.validation);
  data.set("window", window);
  data.set("inputs", sources);
  Json written = data;
  escape_dollars(written);
  for (const std::string size : {"length", "horizon", "season"})
    written.object().find("window")->value.object().set(size, "$" + size);

  Object blocks;
  const Json::List nodes = forecast_nodes(grid, plan);
  for (const Json& node : nodes) blocks.set(node["op"].text(), "std:forecast");
  return Object{
      {"version", 1},
      {"name", name},
      {"vars",
       Object{{"length", plan.length}, {"horizon", grid.horizon}, {"season", plan.seasons.length}}},
      {"inputs", inputs},
      {"blocks", blocks},
      {"nodes", nodes},
      {"outputs", Json::List{"forecast", "lower", "upper"}},
      {"train", forecast_training(count_steps(grid) / stride + 1)},
      {"data", written}};
}

}  // namespace dagweft
