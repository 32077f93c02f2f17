#pragma once

#include <cmath>

#include <dagweft/data/forecast/time_axis.hpp>
#include <dagweft/data/forecast/time_text.hpp>
#include <dagweft/data/series.hpp>

namespace dagweft {

/// A series with a value at each step from its first row to its last, or NaN if it has none there.
struct RegularSeries {
  std::vector<std::string> name;  ///< Its cell in each column of `by`.
  TimeAxis axis;
  int64_t first_step = 0;
  std::vector<double> values;

  int64_t size() const { return std::ssize(values); }
  /// Both take places before the first row and after the last one too.
  double at(int64_t place) const { return place >= 0 && place < size() ? values[place] : NAN; }
  double time_at(int64_t place) const { return axis.time_of(first_step + place); }
  /// The seasonal naive forecast of a place from those before `origin`: the latest value that lies
  /// whole seasons before it, or else the latest of all.
  double seasonal_naive(int64_t origin, int64_t place, int64_t season) const;
};

/// One sample of a forecaster: the steps before `origin`, and those that follow.
struct ForecastWindow {
  const RegularSeries& series;
  int64_t origin;
  /// The future steps that belong to the window's split. The others count as missing.
  int64_t known;

  double actual(int64_t step) const { return step < known ? series.at(origin + step) : NAN; }
};

/// A column of a table, as series of regular steps.
class SeriesGrid {
 public:
  using PlaceOf = std::function<std::string(int64_t)>;

  /// `window` is a model's `data.window`, and `order` is that of the keys. Throws an Error if the
  /// rows do not keep to its frequency.
  SeriesGrid(const Object& window, const SeriesKeys& keys, const SeriesOrder& order,
             const Amounts& amounts, const PlaceOf& place_of);

  /// A number for the window, from which `window` finds it again.
  int64_t sample(size_t index, int64_t origin, int64_t known) const {
    return (first_places_[index] + origin) * (horizon + 1) + known;
  }
  ForecastWindow window(int64_t sample) const;
  /// Such as `3 empty cells and 1 step without a row`.
  std::string gaps() const;

  std::vector<std::string> group_columns;
  std::string time_column;
  FittedColumn value_column;
  Frequency frequency;
  TimeFormat time_text;
  int64_t horizon;
  int64_t season;
  std::vector<RegularSeries> series;
  int64_t absent_steps = 0;  ///< Between a series' rows.
  int64_t empty_cells = 0;
  bool has_negatives = false;

 private:
  void add_series(const SeriesKeys& keys, const std::vector<double>& values, Rows rows,
                  const PlaceOf& place_of);
  void drop_empty_future();

  std::vector<int64_t> first_places_;
  int64_t room_ = 0;  ///< The absent steps that may still be added.
  int64_t neighbours_ = 0;
};

}  // namespace dagweft
