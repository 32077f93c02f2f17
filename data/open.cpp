#include <dagweft/data/open.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/arrays/array_reader.hpp>
#include <dagweft/data/labels.hpp>
#include <dagweft/data/source_kind.hpp>
#include <dagweft/data/tables/table_reader.hpp>
#include <dagweft/data/windows.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

ReadJob make_job(const DataRequest& request, const Fitted* fitted) {
  const Object& settings = request.network.data;
  const int64_t cache_mb = settings["cache_mb"].is_null() ? 0 : settings["cache_mb"].integer();
  ReadJob job{.inputs = input_specs(request.network, request.targets),
              .settings = settings,
              .request = &request,
              .fitted = fitted,
              .cache_room = std::make_shared<std::atomic<int64_t>>(cache_mb << 20)};
  if (std::ranges::none_of(job.inputs, &InputSpec::is_wanted)) {
    throw Error("the model uses no input, so there is no data to read for it");
  }
  return job;
}

/// Text is always read in windows, by default as long as the model's input.
Object text_window(ReadJob& job) {
  for (InputSpec& input : job.inputs) {
    const bool has_horizon =
        job.settings["window"]["horizon"] != Json() && job.settings["window"]["horizon"] != Json(1);
    if (input.is_target && input["steps"].is_null() && !input.shape.empty() && !has_horizon) {
      input.settings.set("steps", "next");
    }
  }
  if (job.settings["window"].is_object()) return job.settings["window"].object();
  const InputSpec& first = *std::ranges::find_if(job.inputs, &InputSpec::is_wanted);
  if (first.shape.empty() || !first.shape[0].fixed()) {
    throw Error(fmt::format("`{}` is {}, which does not say how much text makes a sample",
                            first.name, first.declared),
                first.span, R"(add "window": {"length": 64} to `data`)");
  }
  return {{"length", first.shape[0].size}, {"horizon", 1}};
}

/// A source as samples: its rows, or windows of them.
class OpenSource {
 public:
  OpenSource(ReadJob job, const DataSource& source) : job_(std::move(job)) {
    const SourceKind kind = source_kind(source, job_.inputs);
    is_text_ = kind == SourceKind::text;
    if (is_text_) {
      const Object window = text_window(job_);
      windows_.emplace(window, job_.inputs);
    } else if (job_.settings["window"].is_object()) {
      windows_.emplace(job_.settings["window"].object(), job_.inputs);
    }
    reader_ = open_reader(job_, kind, source);
    if (reader_->rows() == 0) throw Error(fmt::format("{} has no rows of data", reader_->name()));
    if (windows_) windows_->arrange(job_, *reader_);
  }

  /// For a part of a table.
  OpenSource(ReadJob job, DataTable table)
      : job_(std::move(job)), reader_(table_reader(job_, std::move(table))) {}

  Partition split(HeldOutShares shares) {
    Partition partition = windows_ ? windows_->split(shares) : split_rows(shares);
    const char* lacking = nullptr;
    if (shares.test > 0 && partition.test.empty()) lacking = " for testing";
    if (shares.validation > 0 && partition.validation.empty()) lacking = " for validation";
    if (partition.train.empty())
      lacking = shares.validation + shares.test > 0 ? " for training" : "";
    if (!lacking) return partition;
    throw Error(
        fmt::format("{} has {} {}, which leaves no {}{}", reader_->name(), reader_->rows(),
                    is_text_ ? "bytes" : "rows",
                    windows_ ? fmt::format("window of {}", windows_->reach()) : "sample", lacking),
        {}, has_gaps() ? "to let windows span gaps, raise `data.window.max_step`" : "");
  }

  /// Fits the inputs that `fitted` lacks.
  void fit(Rows samples, Fitted& fitted) {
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

  Dataset::Contents contents(const Fitted& fitted) {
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

  /// Every sample. Nothing is learnt from them, so `fitted` must hold all that needs learning.
  Dataset whole(Fitted fitted) {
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

 private:
  bool has_gaps() const { return windows_ && windows_->has_gaps(); }

  Partition split_rows(HeldOutShares shares) {
    std::vector<double> classes;
    for (const InputSpec& input : job_.inputs) {
      const bool matters =
          shares.validation + shares.test > 0 && input.is_target && input.is_wanted;
      if (matters && classes.empty()) classes = reader_->classes(input);
    }
    const Json& seed = job_.settings["seed"];
    return split_at_random(reader_->rows(), classes, shares, seed.is_null() ? 0 : seed.integer());
  }

  ReadJob job_;
  bool is_text_ = false;
  std::optional<Windows> windows_;
  std::unique_ptr<SourceReader> reader_;
};

double share_of(const Json& split) { return split.is_number() ? split.number() : 0; }

bool names_source(const Json& split) { return split.is_text() || split.is_object(); }

DataSource training_source(const Object& settings, const fs::path& directory) {
  if (names_source(settings["train"])) return {settings["train"], directory};
  throw Error("the model names no data to train on", {}, R"(add "data": {"train": "FILE"} to it)");
}

}  // namespace

Splits open_splits(const DataRequest& request, const fs::path& directory,
                   const std::optional<DataSource>& train,
                   const std::optional<DataSource>& validation) {
  ReadJob job = make_job(request, request.inherited);
  const Object& settings = request.network.data;
  std::optional<OpenSource> source;
  source.emplace(job, train ? *train : training_source(settings, directory));
  Partition partition = source->split(
      {validation ? 0 : share_of(settings["validation"]), share_of(settings["test"])});
  Fitted fitted = request.resumes ? *request.inherited : Fitted();
  source->fit(partition.train, fitted);
  const Dataset::Contents contents = source->contents(fitted);
  source.reset();
  fitted.sizes = contents.sizes;
  for (const InputSpec& input : job.inputs) {
    if (!input.is_wanted || request.resumes) continue;
    FittedInput& learnt = fitted.inputs[input.name];
    learnt.class_counts =
        count_classes(input, learnt, *contents.inputs.at(input.name), partition.train);
  }

  job.fitted = &fitted;
  const auto held_out = [&](const Json& split,
                            std::vector<int64_t>& rows) -> std::optional<Dataset> {
    if (names_source(split)) return OpenSource(job, DataSource{split, directory}).whole(fitted);
    if (rows.empty()) return std::nullopt;
    return Dataset(contents, std::move(rows));
  };
  return {.train = Dataset(contents, std::move(partition.train)),
          .validation = validation ? OpenSource(job, *validation).whole(fitted)
                                   : held_out(settings["validation"], partition.validation),
          .test = held_out(settings["test"], partition.test),
          .fitted = fitted};
}

std::optional<Dataset> open_held_out(const DataRequest& request, const fs::path& directory,
                                     const Fitted& fitted) {
  const Object& settings = request.network.data;
  const bool has_test = names_source(settings["test"]) || share_of(settings["test"]) > 0;
  const Json& split = settings[has_test ? "test" : "validation"];
  if (names_source(split)) return open_dataset(request, {split, directory}, fitted);
  if (share_of(split) == 0) return std::nullopt;
  OpenSource source(make_job(request, &fitted), training_source(settings, directory));
  Partition partition =
      source.split({share_of(settings["validation"]), share_of(settings["test"])});
  Fitted complete = fitted;
  source.fit(partition.train, complete);
  return Dataset(source.contents(complete),
                 std::move(has_test ? partition.test : partition.validation));
}

Dataset open_dataset(const DataRequest& request, const DataSource& source, const Fitted& fitted) {
  return OpenSource(make_job(request, &fitted), source).whole(fitted);
}

void stream_dataset(const DataRequest& request, const DataSource& source, const Fitted& fitted,
                    const std::function<void(const Dataset&)>& consume) {
  ReadJob job = make_job(request, &fitted);
  // Other sources are mapped or read on demand, and windows span the parts of a table.
  if (source_kind(source, job.inputs) != SourceKind::table || job.settings["window"].is_object()) {
    return consume(open_dataset(request, source, fitted));
  }
  job.formats_above = std::make_shared<std::map<std::string, ColumnFormat>>();
  constexpr int64_t cells_in_a_part = 1 << 22;
  const fs::path file = resolve_path(source.directory, source.location);
  read_table_parts(file, table_options(job), cells_in_a_part, [&](DataTable part) {
    consume(OpenSource(job, std::move(part)).whole(fitted));
  });
}

}  // namespace dagweft
