#include <dagweft/data/sources/source_kind.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/arrays/array_reader.hpp>
#include <dagweft/data/arrays/custom_reader.hpp>
#include <dagweft/data/files.hpp>
#include <dagweft/data/media_names.hpp>
#include <dagweft/data/sources/media_columns.hpp>
#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/data/tables/media_folder.hpp>
#include <dagweft/data/tables/table_parts.hpp>
#include <dagweft/data/text/text_inputs.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

bool could_take_text(const InputSpec& input) {
  for (const char* setting : {"column", "columns", "exclude"}) {
    if (!input[setting].is_null()) return false;
  }
  return input.dtype == DType::int32 && input.shape.size() <= 1;
}

/// One array file serves a model that wants one input.
Object sole_array_file(const ReadJob& job, const Json& location) {
  Object files;
  std::string example;
  for (const InputSpec& input : job.inputs) {
    if (!input.is_wanted) continue;
    files.set(input.name, location);
    example += fmt::format("{}{}=FILE", example.empty() ? "" : ",", input.name);
  }
  if (files.size() == 1) return files;
  throw Error(
      fmt::format("{} holds one array, but {} inputs need data", location.text(), files.size()),
      location.span,
      location.span ? "write an object that maps each input to its file" : "write " + example);
}

/// What the inputs can take, if that is only images or only sounds.
std::optional<FittedColumn::Kind> media_wanted(const ReadJob& job) {
  size_t most_axes = 0;
  for (const InputSpec& input : job.inputs) {
    const FittedInput& learnt = job.inherited(input);
    if (learnt.pixels || learnt.sample_rate > 0)
      return learnt.pixels ? FittedColumn::Kind::image : FittedColumn::Kind::sound;
    most_axes = std::max(most_axes, input.shape.size());
  }
  if (most_axes == 2) return std::nullopt;
  return most_axes > 2 ? FittedColumn::Kind::image : FittedColumn::Kind::sound;
}

DataTable media_for(const ReadJob& job, const fs::path& folder) {
  const bool needs_classes = std::ranges::any_of(
      job.inputs, [](const InputSpec& input) { return input.is_target && input.is_wanted; });
  if (const Object splits = split_folders_in(folder); needs_classes && !splits.empty()) {
    throw Error(
        fmt::format("the folders in {} are splits, not classes", folder.string()), {},
        fmt::format("name one of them, such as {}", (folder / splits["train"].text()).string()));
  }
  return list_media(folder, media_wanted(job));
}

}  // namespace

DataSource parse_source(std::string_view argument) {
  std::error_code ignored;
  if (argument.find('=') == std::string_view::npos || fs::exists(argument, ignored)) {
    return {.location = argument};
  }
  Object files;
  for (std::string_view rest = argument; !rest.empty();) {
    const std::string_view pair = rest.substr(0, rest.find(','));
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos) return {.location = argument};
    files.set(pair.substr(0, equals), pair.substr(equals + 1));
    rest.remove_prefix(std::min(rest.size(), pair.size() + 1));
  }
  return {.location = files};
}

SourceKind source_kind(const DataSource& source, const std::vector<InputSpec>& inputs) {
  if (source.arrays || source.views || source.custom) return SourceKind::memory;
  if (source.table || source.is_standard_input) return SourceKind::table;
  if (source.location.is_object()) return SourceKind::array_files;
  const fs::path path = resolve_path(source.directory, source.location);
  if (is_parquet(path)) return SourceKind::table;
  if (fs::is_directory(path) || media_kind(path)) return SourceKind::media;
  const std::string extension = format_extension(path);
  if (extension == ".npz" || extension == ".safetensors") return SourceKind::archive;
  if (is_named_as_table(path)) return SourceKind::table;
  const bool is_idx =
      extension.starts_with(".idx") || path.filename().string().find("-ubyte") != std::string::npos;
  if (extension == ".npy" || is_idx) return SourceKind::array;
  return std::ranges::all_of(inputs, could_take_text) ? SourceKind::text : SourceKind::table;
}

DataTable open_table(const ReadJob& job, SourceKind kind, const DataSource& source) {
  if (source.table) return read_table(*source.table, table_options(job));
  if (source.is_standard_input) return read_standard_input(table_options(job));
  const fs::path path = resolve_path(source.directory, source.location);
  return kind == SourceKind::media ? media_for(job, path) : read_table(path, table_options(job));
}

std::unique_ptr<SourceReader> open_reader(const ReadJob& job, SourceKind kind,
                                          const DataSource& source) {
  const auto path = [&] { return resolve_path(source.directory, source.location); };
  switch (kind) {
    case SourceKind::memory:
      if (source.custom) return read_custom_source(job, *source.custom);
      return source.views ? read_array_views(job, *source.views)
                          : read_arrays_in_memory(job, source.arrays);
    case SourceKind::array_files:
      return read_array_files(job, source.location.object(), source.directory);
    case SourceKind::array:
      return read_array_files(job, sole_array_file(job, source.location), source.directory);
    case SourceKind::archive: return read_array_archive(job, path());
    case SourceKind::text:
      return job.tokenizers.empty() ? read_text_bytes(job, path()) : read_text_tokens(job, path());
    case SourceKind::media:
    case SourceKind::table:
      return table_reader(job, open_table(job, kind, source), media_columns(job));
  }
  throw std::logic_error("unknown kind of source");
}

}  // namespace dagweft
