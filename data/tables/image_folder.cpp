#include <dagweft/data/tables/image_folder.hpp>

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/images/file_names.hpp>
#include <dagweft/data/images/picture.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

constexpr int max_folder_depth = 32;

bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

std::vector<std::string> subfolders_of(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code fault;  // Listing the images will report it.
  for (fs::directory_iterator entry(folder, fault); entry != fs::end(entry);
       entry.increment(fault)) {
    const std::string name = entry->path().filename();
    if (!is_hidden(name) && entry->is_directory(fault)) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<fs::path> images_under(const fs::path& folder) {
  std::vector<fs::path> images;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
  for (; entry != fs::end(entry); ++entry) {
    if (entry.depth() > max_folder_depth) {
      throw Error(
          fmt::format("folders nest more than {} deep in {}", max_folder_depth, folder.string()),
          {}, "a link may lead back to a folder above it");
    }
    if (is_hidden(entry->path().filename())) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory() && is_image_name(entry->path())) {
      images.push_back(entry->path().lexically_relative(folder));
    }
  }
  std::ranges::sort(images);
  return images;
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
    // Images without classes are there to be predicted.
    if (!subfolders_of(folder / name).empty()) found.set(split->second, name);
  }
  return found.find("train") ? found : Object();
}

DataTable list_images(const fs::path& folder) {
  const bool is_folder = fs::is_directory(folder);
  std::vector<fs::path> images = {folder.filename()};
  try {
    if (is_folder) images = images_under(folder);
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot list {}: {}", folder.string(), error.code().message()));
  }
  if (images.empty()) throw Error(fmt::format("{} holds no JPEG or PNG images", folder.string()));

  ColumnBuilder paths;
  ColumnBuilder classes;
  for (const fs::path& image : images) {
    paths.add_text(image.string());
    classes.add_text(image.has_parent_path() ? image.begin()->string() : "");
  }
  DataTable table{
      .name = folder,
      .directory = is_folder ? folder : folder.parent_path(),
      .header = {"file", "class"},
      .columns = {paths.take({"file", CellType::text}), classes.take({"class", CellType::text})},
      .is_image_folder = true};
  table.row_numbers.resize(images.size());
  return table;
}

std::vector<std::string> image_files(const DataTable& table, const TableColumn& column,
                                     int threads) {
  std::vector<std::string> files;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string text = column.text_at(row);
    if (trimmed(text).empty()) throw table.cell_error(column, row, "is empty");
    files.push_back(table.directory / (table.is_image_folder ? text : trimmed(text)));
    if (std::error_code ignored; std::filesystem::is_regular_file(files.back(), ignored)) continue;
    throw table.cell_error(column, row, "is not a file",
                           table.is_image_folder ? "" : "paths are relative to the table");
  }
  require_whole_pictures(files, threads);
  return files;
}

}  // namespace dagweft
