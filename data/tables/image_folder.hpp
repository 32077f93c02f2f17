#pragma once

#include <dagweft/data/tables/table.hpp>

namespace dagweft {

/// If the folder holds splits such as `train/` and `val/`, each with folders of classes: their
/// names, under the keys of a model's `data`. Else empty.
Object split_folders_in(const std::filesystem::path& folder);

/// The images in and under a folder, sorted, or one image. The table's first column holds their
/// paths. If they lie in subfolders, a second holds the subfolder's name, which is the class.
/// Hidden files and those that are no images are passed over.
DataTable list_images(const std::filesystem::path& folder);

/// The paths that a column holds. Throws an Error unless each is a whole image, by its looks.
std::vector<std::string> image_files(const DataTable& table, const TableColumn& column,
                                     int threads);

}  // namespace dagweft
