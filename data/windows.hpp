#pragma once

#include <dagweft/data/series.hpp>
#include <dagweft/data/split.hpp>

namespace dagweft {

/// Makes samples of consecutive rows. A sample is numbered by where it starts, with the rows taken
/// series by series, oldest first.
class Windows {
 public:
  /// Takes the axis of time out of the inputs' shapes, which leaves the shape of one row.
  /// `settings` are those of `data.window`.
  Windows(Object settings, std::vector<InputSpec>& inputs);

  /// Finds the series, and the order of their rows. Must come before all that follows.
  void arrange(const ReadJob& job, SourceReader& reader);
  const FittedSeries& fitted() const { return order_->fitted; }
  bool has_gaps() const { return order_->breaks.size() > order_->ends.size(); }

  /// Holds out the end of each series. No row is a target in two splits.
  Partition split(HeldOutShares shares) const;
  /// For each series whose last rows are too few for a window, a sample in its place and the
  /// reason.
  std::map<int64_t, std::string> stand_ins() const;
  /// The source's rows that those samples touch.
  std::vector<int64_t> rows_of(Rows samples) const;
  /// The rows that one sample spans.
  int64_t reach() const { return reach_; }

  /// The named dimensions that are axes of time.
  const DimensionSizes& sizes() const { return sizes_; }
  SharedSamples over(const InputSpec& input, const SharedSamples& rows) const;
  /// A sample has the id of its last past row.
  std::function<std::string(int64_t)> ids(std::function<std::string(int64_t)> of_row) const;

 private:
  /// The rows of a window that one input takes.
  struct Steps {
    int64_t offset;
    int64_t count;
  };

  Steps steps_of(const InputSpec& input) const;
  void remove_time_axis(InputSpec& input, int64_t count);
  void drop_incomplete(const ReadJob& job, const InputSpec& input, SourceReader& reader);
  void add_windows(int64_t first, int64_t end, std::vector<int64_t>& starts) const;

  Object settings_;
  int64_t length_;
  int64_t stride_ = 1;
  int64_t reach_;
  int64_t first_target_;  ///< Its offset in a window.
  DimensionSizes sizes_;
  std::shared_ptr<const SeriesOrder> order_;
  std::vector<bool> is_dropped_;  ///< By the place where a window starts; empty if none is.
};

}  // namespace dagweft
