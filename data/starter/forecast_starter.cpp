#include <dagweft/data/starter/forecast_starter.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/starter/column_facts.hpp>
#include <dagweft/data/starter/forecast_model.hpp>
#include <dagweft/data/starter/found_format.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/data/tables/series_keys.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

constexpr int64_t longest_horizon = 10'000;
constexpr int64_t fewest_forecast_steps = 5;

void require_forecast_request(const StarterRequest& request) {
  const auto refuse = [](const std::string& message) { throw Error(Code::usage, message); };
  if (request.target.empty())
    refuse(fmt::format("say which column to forecast, with {}", vocabulary().target));
  if (request.time.empty())
    refuse(fmt::format("say which column has the times, with {}", vocabulary().time));
  if (request.pretrained) refuse("a forecaster does not start from a pretrained model");
  if (request.task == LearningTask::classification)
    refuse("a forecaster forecasts amounts, not classes");
  if (request.horizon > longest_horizon)
    refuse(
        fmt::format("the horizon is {} steps; the limit is {}", request.horizon, longest_horizon));
}

/// Adds to the request's format the unit beside the target's numbers, and its words for none.
DataTable read_forecast_table(StarterRequest& request) {
  TableOptions options{.columns = {request.target, request.time},
                       .all_columns = true,
                       .format = request.table_format,
                       .note = request.note};
  DataTable table = read_table(request, options);
  const TableColumn& target = *columns_named(table, {request.target})[0];
  const ColumnFacts facts = column_facts(target);
  if (!add_common_unit(request, target)) {
    const bool has_marks = facts.survey.kind() == FittedColumn::Kind::number &&
                           facts.survey.words > 1 && facts.words_may_mark_gaps();
    if (!has_marks) return table;
    add_missing_words(request, table, facts.words);
  }
  options.format = request.table_format;
  options.note = TableOptions().note;
  return read_table(request, options);
}

std::string times_verdict(const SeriesGrid& grid, const ForecastPlan& plan) {
  std::string text = "a row every " + grid.frequency.name();
  if (const std::vector<double>& hours = grid.frequency.hours; !hours.empty()) {
    const auto clock = [](double hour) {
      return fmt::format("{}:{:02}", std::llround(hour * 60) / 60, std::llround(hour * 60) % 60);
    };
    text += fmt::format(" from {} to {}", clock(hours[0]), clock(hours[1]));
  }
  if (!grid.frequency.weekdays.empty())
    text += fmt::format(", {} days a week", grid.frequency.weekdays.size());
  if (plan.seasons.length == 1) return fmt::format("{}; {}", text, plan.seasons.reason);
  return fmt::format("{}; a season of {} steps, {}", text, plan.seasons.length,
                     plan.seasons.reason);
}

std::string series_verdict(const SeriesGrid& grid) {
  const auto [shortest, longest] =
      std::ranges::minmax_element(grid.series, {}, &RegularSeries::size);
  const std::string least =
      shortest->size() < longest->size() ? fmt::format("{} to ", shortest->size()) : "";
  return fmt::format("{} series of {}{} steps", grid.series.size(), least, longest->size());
}

/// Reads a table's series as training will, before there is a model.
class SeriesSurvey {
 public:
  SeriesSurvey(DataTable& table, const StarterRequest& request) : table_(table), request_(request) {
    target_ = only_column(request.target, "forecasts one column");
    time_ = only_column(request.time, "takes its times from one column");
    if (!request.group.empty()) {
      for (const TableColumn* column : columns_named(table, {request.group}))
        groups_.push_back(column->name);
    }
    if (target_ == time_ || is_group(target_) || is_group(time_))
      throw Error(Code::usage, "the target, the time and the group must be different columns");
    job_.inputs = {{.name = "past", .settings = {{"column", target_}}}};
    job_.settings.set("table", request.table_format);
  }

  SeriesGrid grid() {
    const SeriesKeys keys = keys_by(groups_);
    const SeriesOrder order = sorted_rows(keys, table_.rows());
    if (const auto twins = find_twin_rows(keys, order)) throw twins_error(keys, *twins);
    const std::optional<Frequency> frequency = find_frequency(keys, order);
    if (!frequency) throw too_short(1);
    Object window = job_.settings["window"].object();
    window.set("every", frequency->settings()).object().set("step", frequency->step);
    window.set("horizon", request_.horizon);
    SeriesGrid grid(window, keys, order, read_amounts(open_, job_.inputs[0]),
                    std::bind_front(&DataTable::place_of, &table_));
    require_enough(grid);
    return grid;
  }

  std::vector<ColumnVerdict> verdicts(const SeriesGrid& grid, const ForecastPlan& plan) const {
    std::string target = fmt::format("{} step{} ahead, from up to {} before", grid.horizon,
                                     grid.horizon > 1 ? "s" : "", plan.length);
    if (plan.power != 1) target += plan.power == 0.5 ? ", by square roots" : ", by fourth roots";
    if (const std::string gaps = grid.gaps(); !gaps.empty()) target += "; unknown in " + gaps;
    const std::vector<TableColumn*> excluded = columns_named(table_, request_.excluded);
    std::vector<ColumnVerdict> verdicts;
    for (const TableColumn& column : table_.columns) {
      ColumnVerdict verdict{column.name, "left out",
                            "a forecast follows from the target's past and the calendar"};
      if (std::ranges::count(excluded, &column) > 0) verdict.reason = "as asked";
      if (column.name == target_) verdict = {column.name, "target", target};
      if (column.name == time_) verdict = {column.name, "time", times_verdict(grid, plan)};
      if (is_group(column.name)) verdict = {column.name, "group", series_verdict(grid)};
      verdicts.push_back(std::move(verdict));
    }
    return verdicts;
  }

 private:
  bool is_group(const std::string& column) const { return std::ranges::count(groups_, column) > 0; }

  std::string only_column(const std::string& list, std::string_view rule) const {
    const std::vector<TableColumn*> columns = columns_named(table_, {list});
    if (columns.size() == 1) return columns[0]->name;
    throw Error(Code::usage, fmt::format("`{}` names {} columns, but a forecaster {}", list,
                                         columns.size(), rule));
  }

  SeriesKeys keys_by(const std::vector<std::string>& groups) {
    Object window = {{"sort_by", time_}, {"every", Object()}};
    if (!groups.empty()) window.set("by", groups);
    job_.settings.set("window", window);
    return read_series_keys(open_);
  }

  /// The groups with as few more columns as leave one row for each time; empty if two do not.
  std::vector<std::string> telling_groups() {
    constexpr size_t most_tried = 6;
    std::vector<std::string> tried;
    for (const TableColumn& column : table_.columns) {
      const ColumnFacts facts = column_facts(column);
      const bool may_name = facts.distinct > 1 && facts.distinct * 3 <= table_.rows() &&
                            facts.survey.missing == 0 && facts.is_whole;
      if (may_name && column.name != target_ && column.name != time_ && !is_group(column.name) &&
          tried.size() < most_tried)
        tried.push_back(column.name);
    }
    std::vector<std::vector<std::string>> choices;
    for (const std::string& column : tried) choices.emplace_back(groups_).push_back(column);
    for (size_t first = 0; first < tried.size(); ++first) {
      for (size_t second = first + 1; second < tried.size(); ++second)
        choices.emplace_back(std::vector(choices[first])).push_back(tried[second]);
    }
    for (const std::vector<std::string>& groups : choices) {
      const SeriesKeys keys = keys_by(groups);
      if (!find_twin_rows(keys, sorted_rows(keys, table_.rows()))) return groups;
    }
    return {};
  }

  Error twins_error(const SeriesKeys& keys, std::pair<int64_t, int64_t> rows) {
    const std::vector<std::string> telling = telling_groups();
    const std::string help =
        telling.empty()
            ? fmt::format(
                  "if the table holds several series, name the columns that tell them apart with "
                  "{}; else keep one row for each time, such as their sum",
                  vocabulary().group)
            : fmt::format("{} would tell the series apart; name {} with {}", listed_names(telling),
                          telling.size() == 1 ? "it" : "them, with commas between,",
                          vocabulary().group);
    return Error(fmt::format("{} has the same `{}` as {}: {}", table_.place_of(rows.second), time_,
                             table_.place_of(rows.first), shown_cell(keys.time_text(rows.first))),
                 {}, help);
  }

  Error too_short(int64_t longest) const {
    return Error(
        fmt::format("{}: the longest series has {} value{} of `{}`, and a horizon of {} needs {}",
                    table_.name, longest, longest == 1 ? "" : "s", target_, request_.horizon,
                    std::max(fewest_forecast_steps, request_.horizon + 1)));
  }

  void require_enough(const SeriesGrid& grid) const {
    int64_t longest = 0;
    for (const RegularSeries& series : grid.series) {
      longest = std::max<int64_t>(longest, std::ranges::count_if(series.values, [](double value) {
                                    return !std::isnan(value);
                                  }));
    }
    if (longest < fewest_forecast_steps || longest <= request_.horizon) throw too_short(longest);
    if (grid.absent_steps <= 9 * table_.rows()) return;
    throw Error(
        fmt::format(
            "{}: `{}` has no regular step; with a row every {}, over nine in ten would be missing",
            table_.name, time_, grid.frequency.name()),
        {}, "sum the rows by a longer step, or add the rows whose value is 0");
  }

  DataTable& table_;
  const StarterRequest& request_;
  std::string target_;
  std::string time_;
  std::vector<std::string> groups_;
  Network no_model_;
  DataRequest reading_{no_model_};
  ReadJob job_{.request = &reading_};
  ColumnChoice choice_{job_, table_};
  ColumnReader reader_{job_, table_, choice_};
  OpenTable open_{job_, table_, choice_, reader_};
};

}  // namespace

Starter forecast_starter(StarterRequest request, const std::string& name) {
  require_forecast_request(request);
  if (!request.table_format.is_object()) request.table_format = Object();
  DataTable table = read_forecast_table(request);
  if (table.rows() == 0) throw Error(fmt::format("{} has no rows of data", table.name));
  SeriesSurvey survey(table, request);
  const SeriesGrid grid = survey.grid();
  const ForecastPlan plan = plan_forecast(grid);
  Object data = data_naming(request);
  if (!request.table_format.object().empty()) data.set("table", request.table_format);
  return {forecast_model(name, grid, plan, std::move(data)), survey.verdicts(grid, plan)};
}

}  // namespace dagweft
