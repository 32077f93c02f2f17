#include <dagweft/data/sources/open.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/labels.hpp>
#include <dagweft/data/open_source.hpp>
#include <dagweft/data/sources/source_kind.hpp>
#include <dagweft/data/tables/table_reader.hpp>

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

}  // namespace

Splits open_splits(const DataRequest& request, const fs::path& directory,
                   const std::optional<DataSource>& train,
                   const std::optional<DataSource>& validation) try {
  ReadJob job = read_job(request, request.inherited);
  const Object& settings = request.network.data;
  std::unique_ptr<OpenSource> source =
      open_source(job, train ? *train : training_source(settings, directory));
  Partition partition = source->split(
      {validation ? 0 : share_of(settings["validation"]), share_of(settings["test"])});
  Fitted fitted = request.resumes ? *request.inherited : Fitted();
  fitted.tokenizers = job.tokenizers;
  source->fit(partition.train, fitted);
  const Dataset::Contents contents = source->contents(fitted);
  source.reset();
  fitted.sizes = contents.sizes;
  fitted.ragged = contents.varying;
  for (const InputSpec& input : job.inputs) {
    if (!input.is_wanted || request.resumes) continue;
    FittedInput& learnt = fitted.inputs[input.name];
    learnt.class_counts =
        count_classes(input, learnt, *contents.inputs.at(input.name), partition.train);
  }

  job.fitted = &fitted;
  const auto held_out = [&](const Json& split,
                            std::vector<int64_t>& rows) -> std::optional<Dataset> {
    if (names_source(split)) return open_source(job, {split, directory})->whole(fitted);
    if (rows.empty()) return std::nullopt;
    return Dataset(contents, std::move(rows));
  };
  return {.train = Dataset(contents, std::move(partition.train)),
          .validation = validation ? open_source(job, *validation)->whole(fitted)
                                   : held_out(settings["validation"], partition.validation),
          .test = held_out(settings["test"], partition.test),
          .fitted = fitted};
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

std::optional<Dataset> open_held_out(const DataRequest& request, const fs::path& directory,
                                     const Fitted& fitted) try {
  const Object& settings = request.network.data;
  const bool has_test = names_source(settings["test"]) || share_of(settings["test"]) > 0;
  const Json& split = settings[has_test ? "test" : "validation"];
  if (names_source(split)) return open_dataset(request, {split, directory}, fitted);
  if (share_of(split) == 0) return std::nullopt;
  const auto source = open_source(read_job(request, &fitted), training_source(settings, directory));
  Partition partition =
      source->split({share_of(settings["validation"]), share_of(settings["test"])});
  Fitted complete = fitted;
  source->fit(partition.train, complete);
  return Dataset(source->contents(complete),
                 std::move(has_test ? partition.test : partition.validation));
} catch (Error& error) {
  error.classify(Code::data);
  throw;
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
  ReadJob job = read_job(request, &fitted);
  // Other sources are mapped or read on demand, and windows span the parts of a table.
  if (source_kind(source, job.inputs) != SourceKind::table || job.settings["window"].is_object()) {
    return consume(open_dataset(request, source, fitted));
  }
  job.formats_above = std::make_shared<std::map<std::string, ColumnFormat>>();
  constexpr int64_t cells_in_a_part = 1 << 22;
  const fs::path file = resolve_path(source.directory, source.location);
  read_table_parts(file, table_options(job), cells_in_a_part, [&](DataTable part) {
    const auto open = [&](const ReadJob& own) { return table_reader(own, std::move(part)); };
    consume(OpenSource(job, open).whole(fitted));
  });
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

}  // namespace dagweft
