#include <dagweft/data/tables/media_folder.hpp>

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/media_names.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;
using Kind = FittedColumn::Kind;

constexpr int max_folder_depth = 32;

bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

std::vector<std::string> subfolders_of(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code fault;  // Listing the files will report it.
  for (fs::directory_iterator entry(folder, fault); entry != fs::end(entry);
       entry.increment(fault)) {
    const std::string name = entry->path().filename();
    if (!is_hidden(name) && entry->is_directory(fault)) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<fs::path> media_under(const fs::path& folder, std::optional<Kind> preferred) {
  std::vector<fs::path> images;
  std::vector<fs::path> sounds;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
  for (; entry != fs::end(entry); ++entry) {
    if (entry.depth() > max_folder_depth) {
      throw Error(
          fmt::format("folders nest more than {} deep in {}", max_folder_depth, folder.string()),
          {}, "a link may lead back to a folder above it");
    }
    if (is_hidden(entry->path().filename())) {
      entry.disable_recursion_pending();
    } else if (const auto kind = media_kind(entry->path()); kind && !entry->is_directory()) {
      (kind == Kind::image ? images : sounds).push_back(entry->path().lexically_relative(folder));
    }
  }
  const bool has_choice = preferred && !images.empty() && !sounds.empty();
  std::vector<fs::path>& files =
      (has_choice ? preferred == Kind::sound : sounds.size() > images.size()) ? sounds : images;
  std::ranges::sort(files);
  return std::move(files);
}

}  // namespace

Object split_folders_in(const fs::path& folder) {
  static const std::map<std::string, std::string> splits = {
      {"train", "train"},      {"training", "train"},        {"val", "validation"},
      {"valid", "validation"}, {"validation", "validation"}, {"dev", "validation"},
      {"test", "test"},        {"testing", "test"}};
  Object found;
  for (const std::string& name : subfolders_of(folder)) {
    const auto split = splits.find(loose_key(name));
    if (split == splits.end()) return {};
    // Files without classes are there to be predicted.
    if (!subfolders_of(folder / name).empty()) found.set(split->second, name);
  }
  return found.find("train") ? found : Object();
}

DataTable list_media(const fs::path& folder, std::optional<Kind> preferred) {
  const bool is_folder = fs::is_directory(folder);
  std::vector<fs::path> files = {folder.filename()};
  try {
    if (is_folder) files = media_under(folder, preferred);
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot list {}: {}", folder.string(), error.code().message()));
  }
  if (files.empty()) throw Error(fmt::format("{} holds no images or sounds", folder.string()));

  ColumnBuilder paths;
  ColumnBuilder classes;
  for (const fs::path& file : files) {
    paths.add_text(file.string());
    classes.add_text(file.has_parent_path() ? file.begin()->string() : "");
  }
  DataTable table{
      .name = folder,
      .directory = is_folder ? folder : folder.parent_path(),
      .header = {"file", "class"},
      .columns = {paths.take({"file", CellType::text}), classes.take({"class", CellType::text})},
      .is_folder = true};
  table.row_numbers.resize(files.size());
  return table;
}

std::vector<std::string> media_files(const DataTable& table, const TableColumn& column) {
  std::vector<std::string> files;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string text = column.text_at(row);
    if (trimmed(text).empty()) throw table.cell_error(column, row, "is empty");
    files.push_back(table.directory / (table.is_folder ? text : trimmed(text)));
    if (std::error_code ignored; std::filesystem::is_regular_file(files.back(), ignored)) continue;
    throw table.cell_error(column, row, "is not a file",
                           table.is_folder ? "" : "paths are relative to the table");
  }
  return files;
}

}  // namespace dagweft
