#pragma once

#include <dagweft/data/series_sampler.hpp>
#include <dagweft/ir/array.hpp>

namespace dagweft {

/// A source as samples: its rows, or windows or whole series of them. Its reader refers to it, so
/// it cannot move.
class OpenSource {
 public:
  using OpenReader = std::function<std::unique_ptr<SourceReader>(const ReadJob& job)>;

  /// `text_window` is given for a source whose rows are the bytes of a text.
  OpenSource(ReadJob job, const OpenReader& open, const std::optional<Object>& text_window = {});
  /// The same, for a job that reads many sources.
  OpenSource(std::shared_ptr<const ReadJob> job, const OpenReader& open,
             const std::optional<Object>& text_window = {});
  OpenSource(const OpenSource&) = delete;
  OpenSource& operator=(const OpenSource&) = delete;

  /// Throws an Error if a split that is asked for would be empty.
  Partition split(HeldOutShares shares);
  /// For `Dataset::Contents::has_unseen_id`; null without `data.split.unseen`.
  std::shared_ptr<const std::vector<bool>> unseen_ids(const Partition& partition);
  /// Fits the inputs that `fitted` lacks.
  void fit(Rows samples, Fitted& fitted);
  Dataset::Contents contents(const Fitted& fitted);
  /// Every sample. Nothing is learnt from them, so `fitted` must hold all that needs learning.
  Dataset whole(const Fitted& fitted);

 private:
  bool has_gaps() const { return windows_ && windows_->has_gaps(); }
  /// The class of each row, if the target has classes.
  std::vector<double> row_classes();
  const SplitKeys& split_keys();
  Error lack_of_samples(HeldOutShares shares, std::string_view purpose) const;
  void add_inputs(const Fitted& fitted, Dataset::Contents& contents);

  std::shared_ptr<const ReadJob> declared_;
  /// Where there are windows, a copy in which they have taken an axis of each input.
  std::unique_ptr<ReadJob> job_of_rows_;
  const ReadJob& job_;  ///< That copy, or else the job as it was declared.
  bool is_text_;
  std::unique_ptr<SeriesSampler> windows_;
  std::unique_ptr<SourceReader> reader_;
  std::optional<SplitKeys> split_keys_;
  std::vector<double> ids_;  ///< Of each row, in `data.split.unseen`.
};

/// Arrays by input, with a sample in each row, checked and scaled as in training. They must outlive
/// the dataset, which does not copy them.
Dataset open_arrays(const DataRequest& request, const Arrays& arrays, const Fitted& fitted);

}  // namespace dagweft
