#pragma once

#include <dagweft/data/series.hpp>
#include <dagweft/data/split.hpp>

namespace dagweft {

/// Makes samples of consecutive rows, as `data.window` says. Its constructor takes the axis of time
/// out of the inputs' shapes, which leaves the shape of one row.
class SeriesSampler {
 public:
  virtual ~SeriesSampler() = default;

  /// Finds the series, and the order of their rows. Must come before all that follows.
  virtual void arrange(const ReadJob& job, SourceReader& reader) = 0;
  const FittedSeries& fitted() const { return order_->fitted; }
  bool has_gaps() const { return order_->breaks.size() > order_->ends.size(); }
  /// What a sample is, for messages.
  virtual std::string unit() const = 0;

  /// The keys are those of the rows.
  virtual Partition split(HeldOutShares shares, const SplitKeys& keys) const = 0;
  /// Whether `split` has a use for classes.
  virtual bool stratifies() const { return false; }
  /// For each series that is too short for a prediction, a sample in its place and the reason.
  virtual std::map<int64_t, std::string> stand_ins() const { return {}; }
  /// The source's rows that those samples touch.
  virtual std::vector<int64_t> rows_of(Rows samples) const = 0;
  /// The last of a sample's past rows, whose id it has.
  virtual std::function<int64_t(int64_t)> last_rows() const = 0;

  /// The named dimensions that are axes of time, if all samples have one length.
  const DimensionSizes& sizes() const { return sizes_; }
  virtual SharedSamples over(const InputSpec& input, const SharedSamples& rows) const = 0;
  /// Null unless the sampler holds all values itself, so that `over` needs no rows.
  virtual std::shared_ptr<const SeriesGrid> grid() const { return nullptr; }

 protected:
  std::shared_ptr<const SeriesOrder> order_;
  DimensionSizes sizes_;
};

}  // namespace dagweft
