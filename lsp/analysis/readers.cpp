#include <dagweft/lsp/analysis/readers.hpp>

#include <deque>

#include <dagweft/support/file.hpp>

namespace dagweft::lsp {
namespace {

namespace fs = std::filesystem;

/// Breadth first, so that the limit is not spent deep in a data set. Hidden folders are left out.
std::vector<fs::path> json_files_under(std::deque<fs::path> folders) {
  std::vector<fs::path> files;
  for (size_t seen = 0; !folders.empty(); folders.pop_front()) {
    std::error_code fault;
    for (fs::directory_iterator next(folders.front(), fault); next != fs::directory_iterator();
         next.increment(fault)) {
      if (++seen > max_searched_entries) return files;
      const fs::path& path = next->path();
      if (path.filename().native().starts_with('.')) continue;
      if (next->is_directory(fault) && !next->is_symlink(fault)) folders.push_back(path);
      if (path.extension() == ".json" && next->is_regular_file(fault)) files.push_back(path);
    }
  }
  return files;
}

/// Of those that have the key `blocks`.
FileTexts files_with_blocks(const fs::path& beside, Workspace& workspace) {
  std::deque<fs::path> folders(workspace.folders.begin(), workspace.folders.end());
  if (folders.empty()) folders.push_back(beside.parent_path());
  FileTexts texts;
  for (const fs::path& file : json_files_under(std::move(folders))) {
    try {
      std::string text = read_file(file, max_searched_bytes);
      if (text.find("\"blocks\"") != std::string::npos) texts[real_path(file)] = std::move(text);
    } catch (const Error&) {
      continue;  // No model that could be edited.
    }
  }
  for (const auto& [name, buffer] : workspace.buffers()) {
    if (name.starts_with('/')) texts[name] = buffer.text.text();
  }
  return texts;
}

}  // namespace

FileTexts possible_readers(const fs::path& file, Workspace& workspace) {
  FileTexts others = files_with_blocks(file, workspace);
  FileTexts readers;
  for (std::deque<fs::path> pending = {file}; !pending.empty(); pending.pop_front()) {
    const std::string name = pending.front().filename().string() + '"';
    for (auto other = others.begin(); other != others.end();) {
      const auto candidate = other++;
      if (candidate->second.find(name) == std::string::npos) continue;
      pending.push_back(candidate->first);
      readers.insert(others.extract(candidate));
    }
  }
  return readers;
}

}  // namespace dagweft::lsp
