#include <dagweft/data/open_source.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/arrays/array_reader.hpp>
#include <dagweft/data/labels.hpp>
#include <dagweft/data/ragged.hpp>
#include <dagweft/data/whole_series.hpp>
#include <dagweft/data/windows.hpp>

namespace dagweft {
namespace {

std::unique_ptr<SeriesSampler> sampler_for(const Object& window, std::vector<InputSpec>& inputs) {
  if (window["length"].is_null()) return std::make_unique<WholeSeries>(window, inputs);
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
    : job_(std::move(job)), declared_(job_.inputs), is_text_(text_window.has_value()) {
  if (const Json window = text_window ? Json(*text_window) : job_.settings["window"];
      window.is_object()) {
    windows_ = sampler_for(window.object(), job_.inputs);
  }
  reader_ = open(job_);
  if (reader_->rows() == 0) throw Error(fmt::format("{} has no rows of data", reader_->name()));
  if (windows_) windows_->arrange(job_, *reader_);
}

Partition OpenSource::split(HeldOutShares shares) {
  const auto classes = [&] {
    return shares.validation + shares.test > 0 ? row_classes() : std::vector<double>();
  };
  const uint64_t seed = job_.settings["seed"].is_null() ? 0 : job_.settings["seed"].integer();
  Partition partition = windows_ ? windows_->split(shares, classes, seed)
                                 : split_at_random(reader_->rows(), classes(), shares, seed);
  const char* lacking = nullptr;
  if (shares.test > 0 && partition.test.empty()) lacking = " for testing";
  if (shares.validation > 0 && partition.validation.empty()) lacking = " for validation";
  if (partition.train.empty()) lacking = shares.validation + shares.test > 0 ? " for training" : "";
  if (!lacking) return partition;
  throw Error(fmt::format("{} has {} {}, which leaves no {}{}", reader_->name(), reader_->rows(),
                          is_text_ ? (job_.tokenizers.empty() ? "bytes" : "tokens") : "rows",
                          windows_ ? windows_->unit() : "sample", lacking),
              {}, has_gaps() ? "to let windows span gaps, raise `data.window.max_step`" : "");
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
    reader_->fit(input, windows_ ? Rows(covered) : samples, fitted);
  }
}

void OpenSource::add_inputs(const Fitted& fitted, Dataset::Contents& contents) {
  const auto declared = [&](const std::string& name) -> const InputSpec& {
    return *std::ranges::find(declared_, name, &InputSpec::name);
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
  Dataset::Contents contents{.id = reader_->ids(), .sizes = fitted.sizes};
  if (windows_) {
    for (const auto& [name, size] : windows_->sizes()) contents.sizes[name] = size;
  }
  if (windows_ && contents.id) {
    contents.id = [of_row = contents.id, row_of = windows_->last_rows()](int64_t sample) {
      return of_row(row_of(sample));
    };
  }
  add_inputs(fitted, contents);
  add_length_inputs(fitted, contents);
  require_weights_to_fit(job_.request->network.graph, fitted.sizes, contents, *reader_);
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
