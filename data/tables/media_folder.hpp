#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/data/tables/table.hpp>

namespace dagweft {

/// If the folder holds splits such as `train/` and `val/`, each with folders of classes: their
/// names, under the keys of a model's `data`. Else empty.
Object split_folders_in(const std::filesystem::path& folder);

/// The images or the sounds in and under a folder, sorted, or one file. The table's first column
/// holds their paths. If they lie in subfolders, a second holds the subfolder's name, which is the
/// class. Hidden files and those of other kinds are passed over. Where there are both images and
/// sounds, it lists the `preferred` ones, or else those that are more.
DataTable list_media(const std::filesystem::path& folder,
                     std::optional<FittedColumn::Kind> preferred = {});

/// The paths that a column holds. Throws an Error unless each is a file.
std::vector<std::string> media_files(const DataTable& table, const TableColumn& column);

}  // namespace dagweft
