#include <dagweft/data/open_source.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/arrays/array_reader.hpp>
#include <dagweft/data/labels.hpp>

namespace dagweft {

OpenSource::OpenSource(ReadJob job, const OpenReader& open,
                       const std::optional<Object>& text_window)
    : job_(std::move(job)), is_text_(text_window.has_value()) {
  if (text_window) {
    windows_.emplace(*text_window, job_.inputs);
  } else if (job_.settings["window"].is_object()) {
    windows_.emplace(job_.settings["window"].object(), job_.inputs);
  }
  reader_ = open(job_);
  if (reader_->rows() == 0) throw Error(fmt::format("{} has no rows of data", reader_->name()));
  if (windows_) windows_->arrange(job_, *reader_);
}

Partition OpenSource::split(HeldOutShares shares) {
  Partition partition = windows_ ? windows_->split(shares) : split_rows(shares);
  const char* lacking = nullptr;
  if (shares.test > 0 && partition.test.empty()) lacking = " for testing";
  if (shares.validation > 0 && partition.validation.empty()) lacking = " for validation";
  if (partition.train.empty()) lacking = shares.validation + shares.test > 0 ? " for training" : "";
  if (!lacking) return partition;
  throw Error(
      fmt::format("{} has {} {}, which leaves no {}{}", reader_->name(), reader_->rows(),
                  is_text_ ? "bytes" : "rows",
                  windows_ ? fmt::format("window of {}", windows_->reach()) : "sample", lacking),
      {}, has_gaps() ? "to let windows span gaps, raise `data.window.max_step`" : "");
}

Partition OpenSource::split_rows(HeldOutShares shares) {
  std::vector<double> classes;
  for (const InputSpec& input : job_.inputs) {
    const bool matters = shares.validation + shares.test > 0 && input.is_target && input.is_wanted;
    if (matters && classes.empty()) classes = reader_->classes(input);
  }
  const Json& seed = job_.settings["seed"];
  return split_at_random(reader_->rows(), classes, shares, seed.is_null() ? 0 : seed.integer());
}

void OpenSource::fit(Rows samples, Fitted& fitted) {
  std::vector<int64_t> covered;
  if (windows_) {
    fitted.series = windows_->fitted();
    fitted.sizes.insert(windows_->sizes().begin(), windows_->sizes().end());
    if (!is_text_) covered = windows_->rows_of(samples);
  }
  for (const InputSpec& input : job_.inputs) {
    if (!input.is_wanted || fitted.inputs.contains(input.name)) continue;
    reader_->fit(input, windows_ ? Rows(covered) : samples, fitted);
  }
}

Dataset::Contents OpenSource::contents(const Fitted& fitted) {
  Dataset::Contents contents{.id = reader_->ids(), .sizes = fitted.sizes};
  if (windows_) contents.id = windows_->ids(contents.id);
  for (const InputSpec& input : job_.inputs) {
    if (!input.is_wanted) continue;
    const SharedSamples rows = reader_->samples(input, fitted, contents.sizes);
    check_against_loss(input, fitted[input.name], *rows, *reader_);
    contents.inputs[input.name] = windows_ ? windows_->over(input, rows) : rows;
  }
  return contents;
}

Dataset OpenSource::whole(Fitted fitted) {
  fit({}, fitted);
  Dataset::Contents all = contents(fitted);
  std::vector<int64_t> samples = split({}).train;
  if (windows_ && !job_.request->targets) all.unanswerable = windows_->stand_ins();
  if (all.unanswerable.empty()) return {std::move(all), std::move(samples)};
  job_.note(fmt::format("{}: {} series cannot be predicted; {}", reader_->name(),
                        all.unanswerable.size(), all.unanswerable.begin()->second));
  for (const auto& [sample, reason] : all.unanswerable) samples.push_back(sample);
  std::ranges::sort(samples);
  return {std::move(all), std::move(samples)};
}

Dataset open_arrays(const DataRequest& request, const Arrays& arrays, const Fitted& fitted) try {
  const std::shared_ptr<const Arrays> borrowed(std::shared_ptr<void>(), &arrays);
  const auto open = [&](const ReadJob& job) { return read_arrays_in_memory(job, borrowed); };
  return OpenSource(read_job(request, &fitted), open).whole(fitted);
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

}  // namespace dagweft
