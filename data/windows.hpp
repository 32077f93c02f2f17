#pragma once

#include <dagweft/data/series_sampler.hpp>

namespace dagweft {

/// Makes samples of a fixed number of rows. A sample is numbered by where it starts, with the rows
/// taken series by series, oldest first.
class Windows final : public SeriesSampler {
 public:
  Windows(Object settings, std::vector<InputSpec>& inputs);

  void arrange(const ReadJob& job, SourceReader& reader) override;
  std::string unit() const override { return "window of " + std::to_string(reach_); }
  /// Holds out the end of each series, or the rows that groups or times choose. No row is a target
  /// in two splits.
  Partition split(HeldOutShares shares, const SplitKeys& keys) const override;
  std::map<int64_t, std::string> stand_ins() const override;
  std::vector<int64_t> rows_of(Rows samples) const override;
  std::function<int64_t(int64_t)> last_rows() const override;
  SharedSamples over(const InputSpec& input, const SharedSamples& rows) const override;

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
  Partition split_each_series(HeldOutShares shares) const;
  /// Those whose targets are all among the rows. Held-out ones may look back into other rows.
  std::vector<int64_t> windows_in(const std::vector<int64_t>& rows, bool are_held_out) const;

  Object settings_;
  int64_t length_;
  int64_t stride_ = 1;
  int64_t reach_;                 ///< The rows that one sample spans.
  int64_t first_target_;          ///< Its offset in a window.
  std::vector<bool> is_dropped_;  ///< By the place where a window starts; empty if none is.
};

}  // namespace dagweft
