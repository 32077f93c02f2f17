#pragma once

#include <filesystem>
#include <optional>

#include <dagweft/data/fitted.hpp>

namespace dagweft {

/// `image` or `sound`, if it ends as such a file does, even in a format that is not decoded.
std::optional<FittedColumn::Kind> media_kind(const std::filesystem::path& file);

}  // namespace dagweft
