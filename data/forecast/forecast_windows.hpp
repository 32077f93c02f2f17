#pragma once

#include <dagweft/data/forecast/series_grid.hpp>
#include <dagweft/data/series_sampler.hpp>

namespace dagweft {

/// The windows of a forecaster, whose steps are those of `data.window.every` and not the rows. They
/// span gaps and reach back before a series began, with NaN for each value that they lack.
class ForecastWindows final : public SeriesSampler {
 public:
  /// Throws an Error unless the inputs are the past and the future of one column, and calendars.
  ForecastWindows(Object settings, std::vector<InputSpec>& inputs);

  void arrange(const ReadJob& job, SourceReader& reader) override;
  std::string unit() const override { return "window"; }
  /// Holds out the latest times, which are the same for all series. For a prediction, the samples
  /// are each series' last window.
  Partition split(HeldOutShares shares, const SplitKeys& keys) const override;
  std::map<int64_t, std::string> stand_ins() const override;
  /// Nothing is fitted to them.
  std::vector<int64_t> rows_of(Rows /*samples*/) const override { return {}; }
  std::function<int64_t(int64_t)> last_rows() const override;
  SharedSamples over(const InputSpec& input, const SharedSamples& rows) const override;
  std::shared_ptr<const SeriesGrid> grid() const override { return grid_; }

 private:
  bool has_past(const RegularSeries& series, int64_t origin) const;
  Partition last_windows() const;
  void add_windows(size_t index, int64_t first, int64_t last, int64_t end,
                   std::vector<int64_t>& samples) const;

  Object settings_;
  int64_t length_;
  std::string past_;  ///< The input that has the series' own past.
  bool predicts_ = false;
  std::shared_ptr<const SeriesGrid> grid_;
};

}  // namespace dagweft
