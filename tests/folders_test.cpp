#include <doctest/doctest.h>

#include <map>
#include <set>
#include <sstream>

#include <dagweft/ir/file.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

/// The folder or file under `dagweft/` that a line includes, `..` if it climbs, and else nothing.
std::string folder_included_by(std::string_view line) {
  constexpr std::string_view prefix = "#include <dagweft/";
  if (line.starts_with("#include") && line.find("../") != std::string_view::npos) return "..";
  if (!line.starts_with(prefix)) return {};
  line.remove_prefix(prefix.size());
  return std::string(line.substr(0, line.find_first_of("/>")));
}

TEST_CASE("folders: each includes only those below it") {
  const std::map<std::string, std::set<std::string>> may_use = {
      {"support", {}},
      {"ir", {"support"}},
      {"backend", {"support", "ir"}},
      {"data", {"support", "ir"}},
      {"draw", {"support", "ir"}},
      {"mpi", {"backend"}},
      {"interop", {"support", "ir", "data", "train"}},
      {"train", {"support", "ir", "backend", "data", "draw"}},
      {"api", {"support", "ir", "backend", "data", "draw", "interop", "train"}},
  };
  int includes = 0;
  for (const auto& [folder, allowed] : may_use) {
    const fs::path root = fs::path(DAGWEFT_SOURCE_DIR) / folder;
    if (!exists(root)) continue;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(root)) {
      if (!file.is_regular_file()) continue;
      std::istringstream text(read_file(file));
      for (std::string line; std::getline(text, line);) {
        const std::string used = folder_included_by(line);
        if (used.empty()) continue;
        INFO(file.path().string(), ": ", line);
        CHECK((used == folder || allowed.contains(used)));
        ++includes;
      }
    }
  }
  CHECK(includes > 100);
}

}  // namespace
}  // namespace dagweft
