#pragma once

#include <dagweft/data/source_reader.hpp>
#include <dagweft/data/windows.hpp>
#include <dagweft/ir/array.hpp>

namespace dagweft {

/// A source as samples: its rows, or windows of them. Its reader refers to it, so it cannot move.
class OpenSource {
 public:
  using OpenReader = std::function<std::unique_ptr<SourceReader>(const ReadJob& job)>;

  /// `text_window` is given for a source whose rows are the bytes of a text.
  OpenSource(ReadJob job, const OpenReader& open, const std::optional<Object>& text_window = {});
  OpenSource(const OpenSource&) = delete;
  OpenSource& operator=(const OpenSource&) = delete;

  Partition split(HeldOutShares shares);
  /// Fits the inputs that `fitted` lacks.
  void fit(Rows samples, Fitted& fitted);
  Dataset::Contents contents(const Fitted& fitted);
  /// Every sample. Nothing is learnt from them, so `fitted` must hold all that needs learning.
  Dataset whole(Fitted fitted);

 private:
  bool has_gaps() const { return windows_ && windows_->has_gaps(); }
  Partition split_rows(HeldOutShares shares);

  ReadJob job_;
  bool is_text_;
  std::optional<Windows> windows_;
  std::unique_ptr<SourceReader> reader_;
};

/// Arrays by input, with a sample in each row, checked and scaled as in training. They must outlive
/// the dataset, which does not copy them.
Dataset open_arrays(const DataRequest& request, const Arrays& arrays, const Fitted& fitted);

}  // namespace dagweft
