#pragma once

#include <dagweft/data/images/tiling.hpp>
#include <dagweft/data/sources/open.hpp>

namespace dagweft {

/// A source's images, in as many parts as the model needs to see all of each.
struct TiledImages {
  struct Image {
    std::filesystem::path file;  ///< Of the model's first input of images.
    Tiling tiling;
  };

  std::vector<Image> images;
  /// A sample for each tile, image after image.
  Dataset tiles;
  std::vector<std::string> files_read;  ///< Of all inputs.
};

/// Decodes every image, and throws an Error if one is damaged or if the source has none.
TiledImages open_tiled_images(const DataRequest& request, const DataSource& source, Fitted fitted);

}  // namespace dagweft
