#include <dagweft/train/run/output_file.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <dagweft/data/media_names.hpp>
#include <dagweft/ir/model/block_files.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/runtime/stored/tokenizer_copies.hpp>
#include <dagweft/support/text.hpp>
#include <dagweft/train/run/event_files.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

/// Other endings, such as `.txt`, `.out` or a date, promise nothing.
bool names_a_format(const std::string& ending) {
  static const std::set<std::string> endings = {
      ".7z",      ".arrow",   ".avro", ".bz2",    ".ckpt", ".csv", ".db",   ".doc",  ".docx",
      ".dot",     ".feather", ".gguf", ".gz",     ".gzip", ".h5",  ".hdf5", ".htm",  ".html",
      ".json",    ".jsonl",   ".mat",  ".ndjson", ".npy",  ".npz", ".ods",  ".onnx", ".orc",
      ".parquet", ".pb",      ".pdf",  ".pickle", ".pkl",  ".pq",  ".pt",   ".pth",  ".safetensors",
      ".sqlite",  ".svg",     ".tar",  ".tgz",    ".toml", ".tsv", ".wav",  ".xls",  ".xlsx",
      ".xml",     ".xz",      ".yaml", ".yml",    ".zip",  ".zst"};
  return endings.contains(ending) || media_kind("file" + ending);
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  return equivalent(one, other, absent);
}

/// Of a run's files, only the report can be made again.
bool is_part_of_run(const fs::path& file) {
  using namespace run_files;
  const fs::path folder = file.parent_path();
  if (!has_run_facts(folder) && !(exists(folder / model) && exists(folder / weights))) return false;
  const auto is_it = [&](const char* name) { return file.filename() == name; };
  return event_files(folder).contains(file) || is_copy_name(file.filename()) ||
         std::ranges::any_of(
             std::array{model, weights, facts, metrics, outcome, checkpoint, previous_checkpoint},
             is_it);
}

/// An input that is a folder stands for the images and sounds in it.
bool is_read_from(const fs::path& file, const fs::path& input) {
  if (is_same_file(file, input)) return true;
  for (fs::path above = file; media_kind(file) && above.has_relative_path();) {
    above = above.parent_path();
    if (is_same_file(above, input)) return true;
  }
  return false;
}

}  // namespace

Paths files_of(const DataSource& source) {
  Paths files;
  const auto add = [&](const Json& path) {
    if (path.is_text() && !path.text().empty())
      files.insert(absolute(source.directory / path.text()));
  };
  add(source.location);
  for (const Member& input : members_of(source.location)) add(input.value);
  return files;
}

Paths files_of(const StoredModel& model) {
  const Document& document = model.document;
  Paths files = model.facts.sources;
  for (const fs::path& file : block_files(document)) files.insert(absolute(file));
  if (document.root["data"].is_null()) return files;
  const Object data = validate(document, build_options(model.facts.fitted, Mode::inference)).data;
  for (const char* split : {"train", "validation", "test"}) {
    files.merge(files_of(DataSource{data[split], document.directory}));
  }
  for (const Member& input : members_of(data["inputs"]))
    files.merge(files_of(DataSource{input.value["tokenizer"], ""}));
  return files;
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  const fs::path inner = weakly_canonical(absolute(path));
  const fs::path outer = weakly_canonical(absolute(folder) / ".").parent_path();
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

void require_safe_output(const fs::path& file, std::string_view ending, const StoredModel& model,
                         Paths inputs) {
  const auto refuse = [&](std::string_view what) {
    throw Error(Code::unsafe_output, fmt::format("`{}` {}, and would be lost", file.string(), what),
                {}, "write to another file");
  };
  std::error_code absent;
  if (const fs::path real = canonical(file, absent); is_regular_file(real, absent)) {
    if (is_part_of_run(real)) refuse("is part of a run");
    inputs.merge(files_of(model));
    for (const fs::path& input : inputs) {
      if (is_read_from(real, input)) refuse("is an input of this command or of its run");
    }
  }
  const std::string given = lower_case(file.extension());
  if (given == ending || !names_a_format(given)) return;
  throw Error(Code::unsafe_output,
              fmt::format("`{}` would not hold the format that its ending promises", file.string()),
              {}, fmt::format("give it the ending `{}`", ending));
}

}  // namespace dagweft
