#pragma once

#include <dagweft/lsp/analysis/workspace.hpp>

namespace dagweft::lsp {

/// A search for the models that use a file looks at no more files and folders, nor at larger files.
inline constexpr size_t max_searched_entries = 100'000;
inline constexpr size_t max_searched_bytes = size_t{4} << 20;

/// Texts by the real paths of their files.
using FileTexts = std::map<std::filesystem::path, std::string>;

/// The JSON files in the editor's folders that may take blocks from that file, even by way of
/// others: those that hold its name. An open file has its buffer's text.
FileTexts possible_readers(const std::filesystem::path& file, Workspace& workspace);

}  // namespace dagweft::lsp
