#pragma once

#include <filesystem>
#include <vector>

namespace dagweft {

/// Writes the page that shows a run, or compares several.
void write_report(const std::vector<std::filesystem::path>& runs,
                  const std::filesystem::path& file);

/// Whether the file exists and is not such a page.
bool is_other_than_report(const std::filesystem::path& file);

}  // namespace dagweft
