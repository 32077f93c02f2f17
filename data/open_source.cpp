#include <dagweft/data/open_source.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include <dagweft/data/arrays/array_reader.hpp>
#include <dagweft/data/forecast/forecast_windows.hpp>
#include <dagweft/data/labels.hpp>
#include <dagweft/data/ragged.hpp>
#include <dagweft/data/whole_series.hpp>
#include <dagweft/data/windows.hpp>

namespace dagweft {
namespace {

std::unique_ptr<SeriesSampler> sampler_for(const Object& window, std::vector<InputSpec>& inputs) {
  if (window["length"].is_null()) return std::make_unique<WholeSeries>(window, inputs);
  if (window["every"].is_object()) return std::make_unique<ForecastWindows>(window, inputs);
  return std::make_unique<Windows>(window, inputs);
}

/// A dimension may have another size than in training, unless a weight has it too.
void require_weights_to_fit(const Graph& graph, const DimensionSizes& trained,
                            const Dataset::Contents& contents, const SourceReader& reader) {
  for (const auto& [name, size] : contents.sizes) {
    const bool is_ragged = contents.ragged.contains(name);
    if (!is_ragged && (!trained.contains(name) || trained.at(name) == size)) continue;
    for (const Node* variable : graph.nodes_of(OpId::variable)) {
      const TensorType& type = graph.type(variable->outputs[0]);
      if (!type.depends_on(name)) continue;
      const std::string found =
          is_ragged ? "differs from sample to sample"
                    : fmt::format("was {} in training, and is {}", trained.at(name), size);
      throw Error(Code::data_mismatch,
                  fmt::format("`{}` {} in {}, but the weight `{}` is {}", name, found,
                              reader.name(), variable->name(), to_string(type)),
                  variable->provenance.origin->span,
                  "to take any length, give the weight a fixed one and `narrow` it");
    }
  }
}

}  // namespace

OpenSource::OpenSource(ReadJob job, const OpenReader& open,
                       const std::optional<Object>& text_window)
    : OpenSource(std::make_shared<const ReadJob>(std::move(job)), open, text_window) {}

OpenSource::OpenSource(std::shared_ptr<const ReadJob> job, const OpenReader& open,
                       const std::optional<Object>& text_window)
    : declared_(std::move(job)),
      job_of_rows_(text_window || declared_->settings["window"].is_object()
                       ? std::make_unique<ReadJob>(*declared_)
                       : nullptr),
      job_(job_of_rows_ ? *job_of_rows_ : *declared_),
      is_text_(text_window.has_value()) {
  if (job_of_rows_) {
    windows_ = sampler_for(text_window ? *text_window : job_.settings["window"].object(),
                           job_of_rows_->inputs);
  }
  reader_ = open(job_);
  if (reader_->rows() == 0) throw Error(fmt::format("{} has no rows of data", reader_->name()));
  if (windows_) windows_->arrange(job_, *reader_);
}

Partition OpenSource::split(HeldOutShares shares) {
  const SplitKeys none;
  const SplitKeys& keys = shares.holds_any() ? split_keys() : none;
  Partition partition =
      windows_ ? windows_->split(shares, keys) : split_rows(reader_->rows(), keys, shares);
  if (partition.train.empty())
    throw lack_of_samples(shares, shares.holds_any() ? " for training" : "");
  if (shares.validates() && partition.validation.empty())
    throw lack_of_samples(shares, " for validation");
  if (shares.test > 0 && partition.test.empty()) throw lack_of_samples(shares, " for testing");
  return partition;
}

const SplitKeys& OpenSource::split_keys() {
  if (split_keys_) return *split_keys_;
  const Json& split = job_.settings["split"];
  SplitKeys keys;
  if (job_.settings["seed"].is_integer()) keys.seed = job_.settings["seed"].integer();
  if (!windows_ || windows_->stratifies()) keys.classes = row_classes();
  if (split["group"].is_text()) keys.groups = reader_->groups_in(split["group"]);
  if (split["time"].is_text()) keys.times = reader_->times_in(split["time"]);
  const bool is_by_time = !keys.times.empty();
  const int64_t gaps = std::ranges::count_if(is_by_time ? keys.times : keys.groups,
                                             [](double key) { return std::isnan(key); });
  if (gaps > 0) {
    job_.note(fmt::format("{}: {} of the rows have no `{}`, so {}", reader_->name(), gaps,
                          split[is_by_time ? "time" : "group"].text(),
                          is_by_time ? "they are never held out" : "each is a group of its own"));
  }
  if (split["unseen"].is_text()) ids_ = reader_->groups_in(split["unseen"]);
  if (!ids_.empty() && !is_by_time) keys.groups = with_half_dissolved(ids_, keys.seed);
  return split_keys_.emplace(std::move(keys));
}

Error OpenSource::lack_of_samples(HeldOutShares shares, std::string_view purpose) const {
  std::string found =
      fmt::format("{} has {} {}", reader_->name(), reader_->rows(),
                  is_text_ ? (job_.tokenizers.empty() ? "bytes" : "tokens") : "rows");
  for (const char* key : {"group", "time"}) {
    const Json& column = job_.settings["split"][key];
    if (!column.is_text() || !split_keys_) continue;
    std::vector<double> values =
        split_keys_->times.empty() ? split_keys_->groups : split_keys_->times;
    std::erase_if(values, [](double value) { return std::isnan(value); });
    const size_t count = std::unordered_set(values.begin(), values.end()).size();
    found += fmt::format(" with {} value{} of `{}`", count, count == 1 ? "" : "s", column.text());
  }
  const std::string folds =
      shares.fold.count > 0 ? fmt::format(" in one of {} folds", shares.fold.count) : "";
  return Error(fmt::format("{}, which leaves no {}{}{}", found,
                           windows_ ? windows_->unit() : "sample", purpose, folds),
               {}, has_gaps() ? "to let windows span gaps, raise `data.window.max_step`" : "");
}

std::shared_ptr<const std::vector<bool>> OpenSource::unseen_ids(const Partition& partition) {
  if (ids_.empty()) return nullptr;
  const std::function<int64_t(int64_t)> row_of =
      windows_ ? windows_->last_rows() : [](int64_t row) { return row; };
  std::unordered_set<double> seen;
  for (const int64_t sample : partition.train) {
    if (const double id = ids_[row_of(sample)]; !std::isnan(id)) seen.insert(id);
  }
  std::vector<bool> is_unseen(reader_->rows());
  for (const std::vector<int64_t>* held_out : {&partition.validation, &partition.test}) {
    for (const int64_t sample : *held_out) is_unseen[sample] = !seen.contains(ids_[row_of(sample)]);
  }
  return std::make_shared<const std::vector<bool>>(std::move(is_unseen));
}

std::vector<double> OpenSource::row_classes() {
  std::vector<double> classes;
  for (const InputSpec& input : job_.inputs) {
    if (input.is_target && input.is_wanted && classes.empty()) classes = reader_->classes(input);
  }
  return classes;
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
    if (windows_ && windows_->grid()) {
      fitted.inputs[input.name].columns = {windows_->grid()->value_column};
      continue;
    }
    reader_->fit(input, windows_ ? Rows(covered) : samples, fitted);
  }
}

void OpenSource::add_inputs(const Fitted& fitted, Dataset::Contents& contents) {
  const auto declared = [&](const std::string& name) -> const InputSpec& {
    return *std::ranges::find(declared_->inputs, name, &InputSpec::name);
  };
  std::vector<std::pair<std::string, SharedSamples>> inputs;
  for (const InputSpec& input : job_.inputs) {
    if (!input.is_wanted) continue;
    const Json& limit = input["max_length"];
    if (!limit.is_null() && input.dtype == DType::float32 && fitted[input.name].sample_rate == 0) {
      throw Error(
          fmt::format("`max_length` is for text and sound, and `{}` is neither", input.name),
          limit.span);
    }
    const SharedSamples rows = reader_->samples(input, fitted, contents.sizes);
    check_against_loss(input, fitted[input.name], *rows, *reader_);
    if (windows_ && rows->ragged()) {
      throw Error(
          Code::data_mismatch,
          fmt::format("the rows of `{}` differ in length, so they form no windows", input.name),
          job_.settings["window"].span);
    }
    inputs.emplace_back(input.name, windows_ ? windows_->over(input, rows) : rows);
  }
  // The ragged ones come first, since they decide what the others may be.
  std::ranges::stable_partition(
      inputs, [](const auto& input) { return input.second->ragged() != nullptr; });
  const Network& network = job_.request->network;
  const auto place_of = [&](int64_t sample) {
    return reader_->place_of(windows_ ? windows_->last_rows()(sample) : sample);
  };
  for (const auto& [name, samples] : inputs) {
    add_input(network, declared(name), samples, place_of, contents);
  }
  for (const InputSpec& measure : job_.measures) {
    if (measure.is_wanted) add_measure(measure, declared(measure.described_input()), contents);
  }
}

Dataset::Contents OpenSource::contents(const Fitted& fitted) {
  Dataset::Contents contents{.ids = reader_->ids(), .sizes = fitted.sizes};
  if (windows_) {
    for (const auto& [name, size] : windows_->sizes()) contents.sizes[name] = size;
  }
  for (IdColumn& id : contents.ids) {
    if (!windows_) break;
    id.cell = [of_row = id.cell, row_of = windows_->last_rows()](int64_t sample) {
      return of_row(row_of(sample));
    };
  }
  contents.grid = windows_ ? windows_->grid() : nullptr;
  for (const InputSpec& input : declared_->inputs) {
    if (contents.grid && input.is_wanted) contents.inputs[input.name] = windows_->over(input, {});
  }
  if (!contents.grid) add_inputs(fitted, contents);
  add_length_inputs(fitted, contents);
  require_weights_to_fit(job_.request->network.graph, fitted.sizes, contents, *reader_);
  return contents;
}

Dataset OpenSource::whole(const Fitted& fitted) {
  const auto is_unfitted = [&](const InputSpec& input) {
    return input.is_wanted && !fitted.inputs.contains(input.name);
  };
  std::optional<Fitted> completed;
  if (windows_ || std::ranges::any_of(job_.inputs, is_unfitted)) fit({}, completed.emplace(fitted));
  Dataset::Contents all = contents(completed ? *completed : fitted);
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
