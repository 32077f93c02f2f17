#pragma once

#include <filesystem>

namespace dagweft {

/// Whether it ends as an image does, even in a format that is not decoded.
bool is_image_name(const std::filesystem::path& file);

}  // namespace dagweft
