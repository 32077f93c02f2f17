#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dagweft::lsp {

/// Empty unless the URI is that of a file on this machine.
std::filesystem::path path_of_uri(std::string_view uri);

/// Of an absolute path.
std::string uri_of_path(const std::filesystem::path& path);

}  // namespace dagweft::lsp
