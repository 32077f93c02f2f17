#include <dagweft/data/whole_series.hpp>

#include <algorithm>
#include <cfloat>

#include <fmt/format.h>

#include <dagweft/data/steps.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft {
namespace {

/// An input with an axis of time takes every row, and any other the last.
std::string default_steps(const InputSpec& input, int64_t horizon) {
  const bool has_named_time = !input.shape.empty() && !input.shape[0].fixed();
  if (has_named_time || (!input.is_target && input.shape.size() > 1)) return "past";
  return input.is_target && horizon > 1 ? "future" : "last";
}

}  // namespace

WholeSeries::WholeSeries(Object settings, std::vector<InputSpec>& inputs)
    : settings_(std::move(settings)), horizon_(settings_["horizon"].integer()) {
  // A series is one sample whatever gaps it has.
  settings_.set("max_step", DBL_MAX);
  for (InputSpec& input : inputs) {
    if (input["steps"].is_null()) input.settings.set("steps", default_steps(input, horizon_));
    const std::string steps = input["steps"].text();
    if (!input.is_wanted || steps == "last") continue;
    if (steps != "past") held_back_ = std::max(held_back_, steps == "next" ? 1 : horizon_);
    if (steps == "future" && horizon_ == 1) continue;
    if (input.shape.empty() || (steps == "future" && input.shape[0] != Dim(horizon_))) {
      throw input.mismatch(fmt::format("it takes the {} rows of each series", steps), {},
                           fmt::format("give it the shape [batch, {}, features]",
                                       steps == "future" ? std::to_string(horizon_) : "time"));
    }
    input.shape.erase(input.shape.begin());
  }
}

void WholeSeries::arrange(const ReadJob& job, SourceReader& reader) {
  order_ = std::make_shared<SeriesOrder>(order_series(job, settings_, reader));
  reader.fill_from([this] { return order_->previous_rows(); });
  kept_ = axis_range(0, std::ssize(order_->ends));
  leave_out(job, reader, fmt::format("fewer than {} rows", held_back_ + 1),
            [&](int64_t series) { return order_->ends[series] - begin_of(series) <= held_back_; });
  for (const InputSpec& input : job.inputs) {
    if (!input.is_wanted || !job.drops_missing(input)) continue;
    const std::vector<bool> complete = reader.complete_rows(input);
    leave_out(job, reader, fmt::format("a missing `{}`", input.name), [&](int64_t series) {
      const auto [first, count] = stretch_of(input["steps"].text(), series);
      return !std::ranges::all_of(axis_range(first, first + count),
                                  [&](int64_t place) { return complete[order_->row_at(place)]; });
    });
  }
}

void WholeSeries::leave_out(const ReadJob& job, const SourceReader& reader, std::string_view reason,
                            const std::function<bool(int64_t)>& applies) {
  const auto first = std::ranges::find_if(kept_, applies);
  if (first == kept_.end()) return;
  const std::string place = reader.place_of(order_->row_at(begin_of(*first)));
  if (!job.request->targets) {
    throw Error(Code::data_value,
                fmt::format("{}: this series has {}, so it cannot be predicted", place, reason));
  }
  job.note(fmt::format("left out {} series with {}; the first starts at {}",
                       std::erase_if(kept_, applies), reason, place));
}

WholeSeries::Stretch WholeSeries::stretch_of(std::string_view steps, int64_t series) const {
  const int64_t begin = begin_of(series);
  const int64_t past = std::max<int64_t>(order_->ends[series] - begin - held_back_, 1);
  if (steps == "future") return {begin + past, horizon_};
  if (steps == "last") return {begin + past - 1, 1};
  return {steps == "next" ? begin + 1 : begin, past};
}

Partition WholeSeries::split(HeldOutShares shares, const SplitKeys& keys) const {
  std::vector<int64_t> rows;
  rows.reserve(kept_.size());
  for (const int64_t series : kept_) rows.push_back(order_->row_at(order_->ends[series] - 1));
  Partition partition = split_rows(std::ssize(kept_), keys.of(rows), shares);
  for (std::vector<int64_t>* part : {&partition.train, &partition.validation, &partition.test}) {
    for (int64_t& sample : *part) sample = kept_[sample];
  }
  return partition;
}

std::vector<int64_t> WholeSeries::rows_of(Rows samples) const {
  std::vector<int64_t> rows;
  for (const int64_t series : samples) {
    for (int64_t place = begin_of(series); place < order_->ends[series]; ++place) {
      rows.push_back(order_->row_at(place));
    }
  }
  return rows;
}

std::function<int64_t(int64_t)> WholeSeries::last_rows() const {
  std::vector<int64_t> rows(order_->ends.size());
  for (const int64_t series : kept_)
    rows[series] = order_->row_at(stretch_of("last", series).first);
  return [rows = std::make_shared<const std::vector<int64_t>>(std::move(rows))](int64_t series) {
    return (*rows)[series];
  };
}

SharedSamples WholeSeries::over(const InputSpec& input, const SharedSamples& rows) const {
  const std::string& steps = input["steps"].text();
  std::vector<int64_t> starts(order_->ends.size());
  std::vector<int64_t> lengths(starts.size(), 1);
  for (const int64_t series : kept_) {
    const Stretch stretch = stretch_of(steps, series);
    starts[series] = stretch.first;
    lengths[series] = stretch.count;
  }
  if (steps == "past" || steps == "next") {
    return sequences_of(rows, std::move(starts), std::move(lengths), order_);
  }
  return stretches_of(rows, std::move(starts), steps == "last" ? 1 : horizon_, order_);
}

}  // namespace dagweft
