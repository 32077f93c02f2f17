#include <dagweft/data/sources/open.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/labels.hpp>
#include <dagweft/data/open_source.hpp>
#include <dagweft/data/sources/media_columns.hpp>
#include <dagweft/data/sources/source_kind.hpp>
#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/data/tables/prepared_reader.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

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
    if (first["max_length"].is_integer()) return {{"length", first["max_length"]}, {"horizon", 1}};
    throw Error(fmt::format("`{}` is {}, which does not say how much text makes a sample",
                            first.name, first.declared),
                first.span, R"(add "window": {"length": 64} to `data`)");
  }
  return {{"length", first.shape[0].size}, {"horizon", 1}};
}

std::unique_ptr<OpenSource> open_source(ReadJob job, const DataSource& source) {
  SourceKind kind = source_kind(source, job.inputs);
  // A model that was trained on rows of text, and not on windows, takes a `.txt` file for rows too.
  const bool knows_rows = job.fitted && !job.fitted->inputs.empty() && !job.fitted->series &&
                          !job.tokenizers.empty() && !job.request->inherits();
  if (kind == SourceKind::text && knows_rows) kind = SourceKind::table;
  const auto open = [&](const ReadJob& own) { return open_reader(own, kind, source); };
  if (kind != SourceKind::text) return std::make_unique<OpenSource>(std::move(job), open);
  const Object window = text_window(job);
  return std::make_unique<OpenSource>(std::move(job), open, window);
}

double share_of(const Json& split) { return split.is_number() ? split.number() : 0; }

bool names_source(const Json& split) { return split.is_text() || split.is_object(); }

DataSource training_source(const Object& settings, const fs::path& directory) {
  if (names_source(settings["train"])) return {settings["train"], directory};
  throw Error("the model names no data to train on", {}, R"(add "data": {"train": "FILE"} to it)");
}

/// As the model states them, or for each of that many folds.
std::vector<HeldOutShares> shares_of(const Object& settings, int64_t folds) {
  const Json& split = settings["split"];
  HeldOutShares shares{share_of(settings["validation"]), share_of(settings["test"])};
  if (split["fold"].is_integer()) shares.fold = {split["fold"].integer(), split["folds"].integer()};
  std::vector<HeldOutShares> all(std::max<int64_t>(folds, 1), shares);
  for (int64_t fold = 0; fold < folds; ++fold) all[fold].fold = {fold + 1, folds};
  return all;
}

/// A source that is read and fitted once, and may then be split in several ways.
class SplitSource {
 public:
  /// `first` is one of those ways. The job must outlive this.
  SplitSource(const ReadJob& job, const DataSource& location, HeldOutShares first, Fitted fitted)
      : job_(job), source_(open_source(job, location)), fitted_(std::move(fitted)) {
    if (first.fold.count > 0) first = {.test = first.test};
    fitted_on_ = source_->split(first);
    source_->fit(fitted_on_.train, fitted_);
    contents_ = source_->contents(fitted_);
  }

  /// Adds what is known only once the samples are.
  const Fitted& complete_fitted(bool counts_classes) {
    fitted_.sizes = contents_.sizes;
    fitted_.ragged = contents_.varying;
    for (const InputSpec& input : job_.inputs) {
      if (!input.is_wanted || !counts_classes) continue;
      FittedInput& learnt = fitted_.inputs[input.name];
      learnt.class_counts =
          count_classes(input, learnt, *contents_.inputs.at(input.name), fitted_on_.train);
    }
    return fitted_;
  }

  Splits split(HeldOutShares shares) {
    Partition partition = shares.fold.count > 0 ? source_->split(shares) : fitted_on_;
    Splits splits{.train = Dataset(contents_, partition.train), .fitted = fitted_};
    Dataset::Contents held_out = contents_;
    held_out.has_unseen_id = source_->unseen_ids(partition);
    for (const InputSpec& input : job_.inputs) {
      if (!input.is_wanted || shares.fold.count == 0) continue;
      SharedSamples& samples = held_out.inputs.at(input.name);
      const FittedInput& learnt = fitted_[input.name];
      auto unseen = find_unseen_categories(input, learnt, *samples, partition.train);
      if (unseen.empty()) continue;
      samples = with_unseen_as_unknown(input, learnt, samples, unseen);
      splits.unseen[input.name] = std::move(unseen);
    }
    if (!partition.validation.empty())
      splits.validation.emplace(held_out, std::move(partition.validation));
    if (!partition.test.empty()) splits.test.emplace(held_out, std::move(partition.test));
    return splits;
  }

 private:
  const ReadJob& job_;
  std::unique_ptr<OpenSource> source_;
  Fitted fitted_;
  Partition fitted_on_;
  Dataset::Contents contents_;
};

std::vector<Splits> open_for_training(const DataRequest& request, const fs::path& directory,
                                      int64_t folds, const std::optional<DataSource>& train,
                                      std::optional<DataSource> validation) try {
  ReadJob job = read_job(request, request.inherited);
  const Object& settings = request.network.data;
  std::vector<HeldOutShares> ways = shares_of(settings, folds);
  if (validation) ways = {{.test = ways[0].test}};
  Fitted fitted = request.resumes ? *request.inherited : Fitted();
  fitted.tokenizers = job.tokenizers;
  std::vector<Splits> all;
  {
    SplitSource source(job, train ? *train : training_source(settings, directory), ways[0], fitted);
    fitted = source.complete_fitted(!request.resumes);
    for (const HeldOutShares& shares : ways) all.push_back(source.split(shares));
  }
  job.fitted = &fitted;
  if (!validation && names_source(settings["validation"]) && ways[0].fold.count == 0)
    validation = DataSource{settings["validation"], directory};
  if (validation) all[0].validation = open_source(job, *validation)->whole(fitted);
  if (!names_source(settings["test"])) return all;
  const Dataset test = open_source(job, {settings["test"], directory})->whole(fitted);
  for (Splits& splits : all) splits.test = test;
  return all;
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

/// One split of the model's data, as `fitted` reads it, for each way in which it is split.
std::vector<Dataset> reopen(const DataRequest& request, const fs::path& directory,
                            const Fitted& fitted, bool is_test, int64_t folds) try {
  const Object& settings = request.network.data;
  const std::vector<HeldOutShares> ways = shares_of(settings, folds);
  const Json& split = settings[is_test ? "test" : "validation"];
  if (names_source(split)) return {open_dataset(request, {split, directory}, fitted)};
  if (!is_test && !ways[0].validates()) return {};
  const ReadJob job = read_job(request, &fitted);
  SplitSource source(job, training_source(settings, directory), ways[0], fitted);
  std::vector<Dataset> all;
  for (const HeldOutShares& shares : ways) {
    Splits splits = source.split(shares);
    all.push_back(std::move(is_test ? *splits.test : *splits.validation));
  }
  return all;
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

/// The rows of the table in that range.
DataTable rows_between(DataTable table, int64_t first, int64_t end) {
  std::vector<bool> kept(table.rows());
  std::fill(kept.begin() + first, kept.begin() + end, true);
  table.keep_rows(kept);
  return table;
}

/// Where a row is at fault, this halves the part until it has consumed all rows before that one. So
/// which rows get an answer does not depend on how many arrived together.
void consume_until_fault(PreparedReader& reader, const DataTable& part,
                         const ConsumePart& consume) {
  std::optional<Dataset> samples;
  try {
    samples = reader.read_part(part);
  } catch (const Error&) {
    if (part.rows() <= 1) throw;
  }
  if (samples) return consume(*samples);
  consume_until_fault(reader, rows_between(part, 0, part.rows() / 2), consume);
  consume_until_fault(reader, rows_between(part, part.rows() / 2, part.rows()), consume);
}

}  // namespace

Splits open_splits(const DataRequest& request, const fs::path& directory,
                   const std::optional<DataSource>& train,
                   const std::optional<DataSource>& validation) {
  return std::move(open_for_training(request, directory, 0, train, validation)[0]);
}

std::vector<Splits> open_folds(const DataRequest& request, const fs::path& directory, int64_t count,
                               const std::optional<DataSource>& train) {
  return open_for_training(request, directory, count, train, {});
}

bool has_test_split(const Object& settings) {
  return names_source(settings["test"]) || share_of(settings["test"]) > 0;
}

std::optional<Dataset> open_held_out(const DataRequest& request, const fs::path& directory,
                                     const Fitted& fitted) {
  std::vector<Dataset> all =
      reopen(request, directory, fitted, has_test_split(request.network.data), 0);
  if (all.empty()) return std::nullopt;
  return std::move(all[0]);
}

std::vector<Dataset> open_validation(const DataRequest& request, const fs::path& directory,
                                     const Fitted& fitted, int64_t folds) {
  return reopen(request, directory, fitted, false, folds);
}

Dataset open_dataset(const DataRequest& request, const DataSource& source,
                     const Fitted& fitted) try {
  return open_source(read_job(request, &fitted), source)->whole(fitted);
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

void stream_dataset(const DataRequest& request, const DataSource& source, const Fitted& fitted,
                    const std::function<void(const Dataset&)>& consume) try {
  PreparedReader reader(request, fitted, media_columns);
  // Other sources are mapped or read on demand, and windows span the parts of a table.
  if (source_kind(source, reader.job().inputs) != SourceKind::table || reader.has_windows()) {
    return consume(open_dataset(request, source, fitted));
  }
  if (source.table) return reader.stream(*source.table, consume);
  if (source.is_standard_input) {
    return stream_standard_input(reader.options(), [&](const DataTable& part) {
      consume_until_fault(reader, part, consume);
    });
  }
  read_table_parts(resolve_path(source.directory, source.location), reader.options(),
                   cells_in_a_streamed_part,
                   [&](DataTable part) { consume(reader.read_part(std::move(part))); });
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

}  // namespace dagweft
