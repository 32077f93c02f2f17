#include <dagweft/data/windows.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/steps.hpp>

namespace dagweft {
namespace {

using RowOrder = std::shared_ptr<const SeriesOrder>;

class WindowedSamples final : public DerivedSamples {
 public:
  WindowedSamples(const SharedSamples& rows, RowOrder order, int64_t offset, int64_t count)
      : DerivedSamples({count, rows->size()}, rows), order_(std::move(order)), offset_(offset) {}

  void read(Rows starts, void* destination, AugmentationKey key) const override {
    for (const int64_t start : starts) {
      read_steps(inner(), order_.get(), start + offset_, shape()[0], destination, key);
      destination = advance(destination, 1);
    }
  }

  uint64_t fingerprint() const override {
    return hash_bytes(bytes_of(order_->rows), inner().fingerprint());
  }

 private:
  RowOrder order_;
  int64_t offset_;
};

}  // namespace

Windows::Windows(Object settings, std::vector<InputSpec>& inputs)
    : settings_(std::move(settings)),
      length_(settings_["length"].integer()),
      reach_(length_),
      first_target_(length_) {
  for (InputSpec& input : inputs) {
    if (!input.is_wanted) continue;
    const Steps steps = steps_of(input);
    remove_time_axis(input, steps.count);
    reach_ = std::max(reach_, steps.offset + steps.count);
    if (input.is_target) first_target_ = std::min(first_target_, steps.offset);
    // Every row of such a window is a target, so overlapping ones would only repeat them.
    if (input["steps"] == Json("next")) stride_ = length_;
  }
  if (first_target_ == reach_) first_target_ = 0;
  if (!settings_["stride"].is_null()) stride_ = settings_["stride"].integer();
}

Windows::Steps Windows::steps_of(const InputSpec& input) const {
  const std::string steps =
      input["steps"].is_text() ? input["steps"].text() : (input.is_target ? "future" : "past");
  if (steps == "future") return {length_, settings_["horizon"].integer()};
  if (steps == "last") return {length_ - 1, 1};
  return {steps == "next" ? 1 : 0, length_};
}

void Windows::remove_time_axis(InputSpec& input, int64_t count) {
  Shape& shape = input.shape;
  if (count == 1) return;
  // Limits on part of the last axis no longer apply where that axis spans several rows.
  if (shape.size() == 1) {
    std::erase_if(input.limits, [](const IndexLimit& limit) { return limit.is_partial(); });
  }
  const Dim first = shape.empty() ? Dim(0) : shape[0];
  if (count == (first.fixed() ? first.size : sizes_.emplace(first.name(), count).first->second)) {
    shape.erase(shape.begin());
  } else if (shape.size() == 1 && first.fixed() && first.size % count == 0) {
    shape[0].size /= count;
  } else {
    throw Error(fmt::format("input `{}` is {}, but its windows have {} rows", input.name,
                            input.declared, count),
                settings_["length"].span,
                fmt::format("give it the shape [batch, {}, features]", count));
  }
}

void Windows::arrange(const ReadJob& job, SourceReader& reader) {
  order_ = std::make_shared<SeriesOrder>(order_series(job, settings_, reader));
  if (!order_->fitted.is_unchecked) reader.fill_from([this] { return order_->previous_rows(); });
  for (const InputSpec& input : job.inputs) {
    if (input.is_wanted && job.drops_missing(input)) drop_incomplete(job, input, reader);
  }
}

void Windows::drop_incomplete(const ReadJob& job, const InputSpec& input, SourceReader& reader) {
  const std::vector<bool> complete = reader.complete_rows(input);
  const auto first = std::ranges::find(complete, false);
  if (first == complete.end()) return;
  job.note(fmt::format("left out the windows in which `{}` is missing, as it is first in {}",
                       input.name, reader.place_of(first - complete.begin())));
  const auto [offset, count] = steps_of(input);
  is_dropped_.resize(complete.size());
  int64_t start = 0;
  for (int64_t place = 0; place < std::ssize(complete); ++place) {
    if (complete[order_->row_at(place)]) continue;
    for (start = std::max(start, place - offset - count + 1); start <= place - offset; ++start) {
      is_dropped_[start] = true;
    }
  }
}

/// Those that lie within the places from `first` to `end`, and span no gap.
void Windows::add_windows(int64_t first, int64_t end, std::vector<int64_t>& starts) const {
  for (auto next = std::ranges::upper_bound(order_->breaks, first); first < end; first = *next++) {
    const int64_t stop = std::min(end, *next);
    for (int64_t start = first; stop - start >= reach_; start += std::min(stride_, stop)) {
      if (is_dropped_.empty() || !is_dropped_[start]) starts.push_back(start);
    }
  }
}

Partition Windows::split(HeldOutShares shares, const SplitKeys& keys) const {
  if (keys.is_random()) return split_each_series(shares);
  const Partition rows = split_rows(order_->ends.back(), keys, shares);
  return {windows_in(rows.train, false), windows_in(rows.validation, true),
          windows_in(rows.test, true)};
}

std::vector<int64_t> Windows::windows_in(const std::vector<int64_t>& rows,
                                         bool are_held_out) const {
  std::vector<bool> is_among(order_->ends.back());
  for (const int64_t row : rows) is_among[row] = true;
  std::vector<int64_t> starts;
  int64_t begin = 0;
  for (const int64_t end : order_->ends) {
    for (int64_t first = begin, place = begin; place <= end; ++place) {
      if (place < end && is_among[order_->row_at(place)]) continue;
      if (place > first)
        add_windows(are_held_out ? std::max(begin, first - first_target_) : first, place, starts);
      first = place + 1;
    }
    begin = end;
  }
  return starts;
}

Partition Windows::split_each_series(HeldOutShares shares) const {
  Partition partition;
  int64_t begin = 0;
  for (const int64_t end : order_->ends) {
    // A held-out window may look back into earlier rows, as long as its targets are its own.
    const auto add = [&](std::vector<int64_t>& starts, int64_t from, int64_t to) {
      add_windows(std::max(begin, from - first_target_), to, starts);
    };
    const int64_t test = end - held_out_count(end - begin, shares.test);
    const auto [fold, folds] = shares.fold;
    const int64_t size =
        folds > 0 ? (test - begin) / (folds + 1) : held_out_count(end - begin, shares.validation);
    const int64_t validation = test - (folds - fold + 1) * size;
    add(partition.train, begin, validation);
    add(partition.validation, validation, validation + size);
    add(partition.test, test, end);
    begin = end;
  }
  return partition;
}

std::map<int64_t, std::string> Windows::stand_ins() const {
  std::map<int64_t, std::string> samples;
  const std::vector<int64_t>& ends = order_->ends;
  for (size_t series = 0; series < ends.size(); ++series) {
    const auto last = std::ranges::lower_bound(order_->breaks, ends[series]);
    const int64_t first = last == order_->breaks.begin() ? 0 : *std::prev(last);
    if (ends[series] - first >= reach_) continue;
    const bool follows_gap = first > (series == 0 ? 0 : ends[series - 1]);
    samples[ends[series] - length_] =
        fmt::format("the series{} has {} of the {} rows that a prediction needs{}",
                    order_->names.empty() ? "" : " " + order_->names[series], ends[series] - first,
                    reach_, follows_gap ? " since its last gap" : "");
  }
  return samples;
}

std::vector<int64_t> Windows::rows_of(Rows samples) const {
  std::vector<int64_t> rows;
  int64_t place = 0;
  for (const int64_t start : samples) {
    for (place = std::max(place, start); place < start + reach_; ++place) {
      rows.push_back(order_->nearest_row(place));
    }
  }
  return rows;
}

SharedSamples Windows::over(const InputSpec& input, const SharedSamples& rows) const {
  const Steps steps = steps_of(input);
  return std::make_shared<WindowedSamples>(rows, order_, steps.offset, steps.count);
}

std::function<int64_t(int64_t)> Windows::last_rows() const {
  return [order = order_, last = length_ - 1](int64_t start) {
    return order->nearest_row(start + last);
  };
}

}  // namespace dagweft
