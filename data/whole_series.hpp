#pragma once

#include <dagweft/data/series_sampler.hpp>

namespace dagweft {

/// Makes one ragged sample of each series, numbered in their order.
class WholeSeries final : public SeriesSampler {
 public:
  WholeSeries(Object settings, std::vector<InputSpec>& inputs);

  void arrange(const ReadJob& job, SourceReader& reader) override;
  std::string unit() const override { return "series"; }
  /// Holds out whole series, each by the keys of its last row.
  Partition split(HeldOutShares shares, const SplitKeys& keys) const override;
  bool stratifies() const override { return true; }
  std::vector<int64_t> rows_of(Rows samples) const override;
  std::function<int64_t(int64_t)> last_rows() const override;
  SharedSamples over(const InputSpec& input, const SharedSamples& rows) const override;

 private:
  /// Places in the order of the rows.
  struct Stretch {
    int64_t first;
    int64_t count;
  };

  int64_t begin_of(int64_t series) const { return series == 0 ? 0 : order_->ends[series - 1]; }
  Stretch stretch_of(std::string_view steps, int64_t series) const;
  void leave_out(const ReadJob& job, const SourceReader& reader, std::string_view reason,
                 const std::function<bool(int64_t series)>& applies);

  Object settings_;
  int64_t horizon_;
  int64_t held_back_ = 0;      ///< The rows at the end of each series that are not its past.
  std::vector<int64_t> kept_;  ///< The series that are samples.
};

}  // namespace dagweft
