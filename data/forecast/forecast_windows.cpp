#include <dagweft/data/forecast/forecast_windows.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/forecast/calendar.hpp>

namespace dagweft {
namespace {

using SharedGrid = std::shared_ptr<const SeriesGrid>;

/// Some steps of each window, with `width` numbers for each.
class StepSamples final : public Samples {
 public:
  using WriteStep = std::function<void(const ForecastWindow&, int64_t step, float* numbers)>;

  StepSamples(SharedGrid grid, int64_t steps, int64_t width, WriteStep write)
      : Samples({steps, width}), grid_(std::move(grid)), write_(std::move(write)) {}

  void read(Rows samples, void* destination, AugmentationKey /*key*/) const override {
    auto* numbers = static_cast<float*>(destination);
    for (const int64_t sample : samples) {
      const ForecastWindow window = grid_->window(sample);
      for (int64_t step = 0; step < shape()[0]; ++step, numbers += shape()[1])
        write_(window, step, numbers);
    }
  }

  uint64_t fingerprint() const override {
    uint64_t hash = 0;
    for (const RegularSeries& series : grid_->series) {
      hash = hash_bytes(bytes_of(series.values), hash ^ std::bit_cast<uint64_t>(series.time_at(0)));
    }
    return hash;
  }

 private:
  SharedGrid grid_;
  WriteStep write_;
};

bool is_calendar(const InputSpec& input) { return input["calendar"].is_object(); }

std::string column_of(const InputSpec& input) {
  return input["column"].is_text() ? input["column"].text() : input.name;
}

void require_plain_column(const InputSpec& input, const InputSpec& past) {
  for (const char* key : {"columns", "exclude", "categorical", "classes", "values", "missing",
                          "steps", "mean", "std", "standardize"}) {
    if (input[key].is_null() || input[key] == Json(false)) continue;
    throw Error(Code::model, fmt::format("`{}` does not go with `data.window.every`", key),
                input[key].span, "a forecaster gets the values as they are, and NaN for none");
  }
  if (column_of(input) == column_of(past)) return;
  throw Error(Code::model,
              fmt::format("`{}` reads `{}`, but a forecaster reads only the column that it "
                          "forecasts, `{}`",
                          input.name, column_of(input), column_of(past)),
              input.span);
}

void require_shape(const InputSpec& input, const Sizes& shape) {
  DimensionSizes sizes;
  if (input.dtype == DType::float32 && input.match(shape, sizes) && sizes.empty()) return;
  throw input.mismatch(fmt::format("its windows are float32 [batch, {}]", fmt::join(shape, ", ")),
                       {});
}

/// Where a series' splits begin and end.
struct SeriesCuts {
  int64_t validation;
  int64_t validation_end;
  int64_t test;
};

/// Splits the times at which the series have values, so that all are cut at the same times.
std::vector<SeriesCuts> cuts_of(const SeriesGrid& grid, HeldOutShares shares) {
  // Series differ in their rounding, and in their day of the week or the month.
  const auto step_of = [&, zero = grid.series[0].time_at(0)](const RegularSeries& series,
                                                             int64_t place) {
    return std::round((series.time_at(place) - zero) / grid.frequency.length());
  };
  SplitKeys keys;
  for (const RegularSeries& series : grid.series) {
    for (int64_t place = 0; place < series.size() && shares.holds_any(); ++place) {
      if (!std::isnan(series.at(place))) keys.times.push_back(step_of(series, place));
    }
  }
  const Partition rows = split_rows(std::ssize(keys.times), keys, shares);
  const auto time_of = [&](int64_t row) { return keys.times[row]; };
  const auto test = rows.test | std::views::transform(time_of);
  const auto validation = rows.validation | std::views::transform(time_of);
  const double test_first = test.empty() ? INFINITY : std::ranges::min(test);
  const double first = validation.empty() ? test_first : std::ranges::min(validation);
  const double end = validation.empty() ? test_first : std::ranges::max(validation) + 1;

  std::vector<SeriesCuts> cuts;
  for (const RegularSeries& series : grid.series) {
    const auto place_at = [&](double step) -> int64_t {
      const auto places = std::views::iota(0, static_cast<int>(series.size()));
      const auto is_before = [&](int place) { return step_of(series, place) < step; };
      return std::ranges::partition_point(places, is_before) - places.begin();
    };
    cuts.push_back({place_at(first), place_at(end), place_at(test_first)});
  }
  return cuts;
}

bool has_value(const RegularSeries& series, int64_t first, int64_t end) {
  for (int64_t place = end - 1; place >= std::max<int64_t>(first, 0); --place) {
    if (!std::isnan(series.at(place))) return true;
  }
  return false;
}

}  // namespace

ForecastWindows::ForecastWindows(Object settings, std::vector<InputSpec>& inputs)
    : settings_(std::move(settings)), length_(settings_["length"].integer()) {
  const auto past = std::ranges::find_if(inputs, [](const InputSpec& input) {
    return input.is_wanted && !input.is_target && !is_calendar(input);
  });
  if (past == inputs.end())
    throw Error(Code::model, "the forecaster has no input for the past", settings_["every"].span);
  past_ = past->name;
  for (InputSpec& input : inputs) {
    // The reader supplies only the one column, once.
    const bool is_wanted = std::exchange(input.is_wanted, input.name == past_);
    if (is_wanted && !is_calendar(input)) require_plain_column(input, *past);
  }
  if (past->settings["column"].is_null()) past->settings.set("column", past->name);
  past->shape = {};
}

void ForecastWindows::arrange(const ReadJob& job, SourceReader& reader) {
  const InputSpec& past = *std::ranges::find(job.inputs, past_, &InputSpec::name);
  const SeriesKeys keys = reader.series_keys();
  const auto order = std::make_shared<SeriesOrder>(sorted_rows(keys, reader.rows()));
  if (job.fitted && job.fitted->series) order->fitted = *job.fitted->series;
  if (const auto twins = find_twin_rows(keys, *order))
    throw twin_rows(settings_, reader, twins->first, twins->second);
  order_ = order;
  grid_ = std::make_shared<SeriesGrid>(settings_, keys, *order, reader.amounts(past),
                                       std::bind_front(&SourceReader::place_of, &reader));
  predicts_ = !job.request->targets;
  if (grid_->absent_steps + grid_->empty_cells > 0)
    job.note(
        fmt::format("{}: `{}` is unknown in {}", reader.name(), column_of(past), grid_->gaps()));
}

bool ForecastWindows::has_past(const RegularSeries& series, int64_t origin) const {
  return has_value(series, origin - length_, origin);
}

/// Those with origins from `first` to `last`, whose targets lie before `end`.
void ForecastWindows::add_windows(size_t index, int64_t first, int64_t last, int64_t end,
                                  std::vector<int64_t>& samples) const {
  const RegularSeries& series = grid_->series[index];
  const int64_t stride = settings_["stride"].is_null() ? 1 : settings_["stride"].integer();
  // Series start their strides at different steps, so that together they meet all of them.
  if (last - first >= stride) first += static_cast<int64_t>(index) % stride;
  for (int64_t origin = first; origin <= last; origin += std::min(stride, end)) {
    const int64_t known = std::min(grid_->horizon, end - origin);
    if (known <= 0) return;
    if (has_past(series, origin) && has_value(series, origin, origin + known))
      samples.push_back(grid_->sample(index, origin, known));
  }
}

Partition ForecastWindows::last_windows() const {
  Partition partition;
  for (size_t index = 0; index < grid_->series.size(); ++index) {
    const RegularSeries& series = grid_->series[index];
    if (has_past(series, series.size()))
      partition.train.push_back(grid_->sample(index, series.size(), 0));
  }
  return partition;
}

Partition ForecastWindows::split(HeldOutShares shares, const SplitKeys& /*keys*/) const {
  if (predicts_) return last_windows();
  Partition partition;
  const std::vector<SeriesCuts> cuts = cuts_of(*grid_, shares);
  for (size_t index = 0; index < cuts.size(); ++index) {
    const RegularSeries& series = grid_->series[index];
    const auto [validation, validation_end, test] = cuts[index];
    // A window with little past says little about those that the model will forecast from.
    const int64_t first = std::max<int64_t>(1, std::min(length_ / 2, series.size() / 3));
    add_windows(index, std::min(first, validation / 2), validation - 1, validation,
                partition.train);
    // Held-out windows have their whole horizon if they can, so that each step counts alike.
    const auto hold_out = [&](int64_t from, int64_t end, std::vector<int64_t>& samples) {
      from = std::max(from, first);
      add_windows(index, from, std::max(from, end - grid_->horizon), end, samples);
    };
    hold_out(validation, validation_end, partition.validation);
    hold_out(test, series.size(), partition.test);
  }
  return partition;
}

std::map<int64_t, std::string> ForecastWindows::stand_ins() const {
  std::map<int64_t, std::string> samples;
  for (size_t index = 0; index < grid_->series.size(); ++index) {
    const RegularSeries& series = grid_->series[index];
    if (has_past(series, series.size())) continue;
    samples[grid_->sample(index, series.size(), 0)] =
        fmt::format("the series{}{} has no value in its last {} steps",
                    series.name.empty() ? "" : " ", fmt::join(series.name, ", "), length_);
  }
  return samples;
}

std::function<int64_t(int64_t)> ForecastWindows::last_rows() const {
  return [grid = grid_, order = order_](int64_t sample) {
    return order->rows[order->ends[&grid->window(sample).series - grid->series.data()] - 1];
  };
}

SharedSamples ForecastWindows::over(const InputSpec& input, const SharedSamples& /*rows*/) const {
  const int64_t horizon = grid_->horizon;
  if (is_calendar(input)) {
    const Calendar calendar(input["calendar"], grid_->frequency, grid_->season);
    require_shape(input, {horizon, calendar.width()});
    return std::make_shared<StepSamples>(
        grid_, horizon, calendar.width(),
        [calendar](const ForecastWindow& window, int64_t step, float* numbers) {
          calendar.write(window.series.time_at(window.origin + step), numbers);
        });
  }
  require_shape(input, {input.is_target ? horizon : length_});
  if (input.is_target) {
    return std::make_shared<StepSamples>(
        grid_, horizon, 1, [](const ForecastWindow& window, int64_t step, float* number) {
          *number = static_cast<float>(window.actual(step));
        });
  }
  return std::make_shared<StepSamples>(
      grid_, length_, 1,
      [length = length_](const ForecastWindow& window, int64_t step, float* number) {
        *number = static_cast<float>(window.series.at(window.origin - length + step));
      });
}

}  // namespace dagweft
