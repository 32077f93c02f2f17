#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include <dagweft/support/file.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

/// For each folder of the product, the folders beside it that its files may include. They may also
/// include the files of any folder above or below their own.
const std::map<std::string, std::set<std::string>>& siblings_used() {
  static const std::map<std::string, std::set<std::string>> table = {
      {"api", {"backend", "data", "draw", "interop", "ir", "runtime", "support", "train"}},
      {"api/jobs", {}},
      {"api/jobs/sweep", {}},
      {"backend", {"ir", "support"}},
      {"backend/mpi", {}},
      {"backend/onednn", {}},
      {"backend/onednn/executor", {"memory", "schedule"}},
      {"backend/onednn/kernels", {}},
      {"backend/onednn/loop", {"kernels"}},
      {"backend/onednn/lowering", {"kernels", "loop", "memory", "primitives", "schedule"}},
      {"backend/onednn/memory", {"primitives"}},
      {"backend/onednn/ops", {"kernels", "lowering", "primitives", "schedule"}},
      {"backend/onednn/ops/attention", {}},
      {"backend/onednn/ops/conv", {"matmul"}},
      {"backend/onednn/ops/matmul", {}},
      {"backend/onednn/ops/rnn", {"matmul"}},
      {"backend/onednn/primitives", {"kernels"}},
      {"backend/onednn/rewrites", {"loop", "lowering"}},
      {"backend/onednn/schedule", {"memory"}},
      {"backend/reference", {}},
      {"cli", {"api", "lsp", "support"}},
      {"data", {"ir", "support"}},
      {"data/arrays", {}},
      {"data/forecast", {}},
      {"data/images", {}},
      {"data/sound", {}},
      {"data/sources", {"arrays", "images", "sound", "tables", "text"}},
      {"data/starter", {"forecast", "images", "sound", "tables", "text"}},
      {"data/tables", {"arrays", "forecast", "text"}},
      {"data/tables/files", {"workbooks"}},
      {"data/tables/workbooks", {}},
      {"data/text", {"arrays"}},
      {"draw", {"ir", "support"}},
      {"draw/pages", {}},
      {"interop", {"data", "ir", "runtime", "support"}},
      {"interop/export", {}},
      {"interop/export/tables", {}},
      {"interop/import", {}},
      {"interop/import/file", {}},
      {"interop/import/ops", {"file", "tensors"}},
      {"interop/import/repeats", {}},
      {"interop/import/source", {"file"}},
      {"interop/import/tensors", {"file"}},
      {"interop/import/tensors/patterns", {}},
      {"interop/pretrained", {}},
      {"ir", {"support"}},
      {"ir/layers", {"ops"}},
      {"ir/model", {"ops", "passes"}},
      {"ir/model/validator", {}},
      {"ir/ops", {}},
      {"ir/passes", {"ops"}},
      {"lsp", {"draw", "ir", "support", "train"}},
      {"lsp/analysis", {"protocol", "text"}},
      {"lsp/features", {"analysis", "protocol", "text"}},
      {"lsp/protocol", {}},
      {"lsp/text", {}},
      {"python", {"api", "support"}},
      {"python/binding", {}},
      {"runtime", {"backend", "data", "ir", "support"}},
      {"runtime/batching", {}},
      {"runtime/c", {"predict", "serving", "stored"}},
      {"runtime/calibration", {}},
      {"runtime/forecast", {"calibration", "predict"}},
      {"runtime/predict", {"batching", "calibration", "units"}},
      {"runtime/ranks", {}},
      {"runtime/serving", {"forecast", "predict"}},
      {"runtime/stored", {"calibration"}},
      {"runtime/units", {"batching"}},
      {"support", {}},
      {"train", {"backend", "data", "draw", "ir", "runtime", "support"}},
      {"train/calibration", {"forecast", "metrics", "ranks"}},
      {"train/explain", {"metrics"}},
      {"train/forecast", {"metrics"}},
      {"train/metrics", {"ranks"}},
      {"train/ranks", {}},
      {"train/report", {"explain", "forecast", "metrics", "run"}},
      {"train/run", {}},
      {"train/sizing", {}},
  };
  return table;
}

std::vector<fs::path> sources_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(paths::checkout() / folder)) {
    if (file.extension() != ".cpp" && file.extension() != ".hpp") continue;
    files.push_back(file.lexically_relative(paths::checkout()));
  }
  return files;
}

std::vector<fs::path> product_sources() {
  const std::set<std::string> others = {"bench", "build", "examples", "tests", "tools"};
  std::vector<fs::path> files;
  for (const fs::path& entry : fs::directory_iterator(paths::checkout())) {
    // Each folder of code has a target, and so a list of its own.
    if (!exists(entry / "CMakeLists.txt") || others.contains(entry.filename())) continue;
    std::ranges::copy(sources_under(entry.filename()), std::back_inserter(files));
  }
  return files;
}

std::vector<fs::path> includes_of(const fs::path& file) {
  constexpr std::string_view prefix = "#include <dagweft/";
  std::vector<fs::path> included;
  std::istringstream text(read_file(paths::checkout() / file));
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with("#include")) continue;
    CHECK_MESSAGE(line.find("../") == std::string::npos, file.string(), ": ", line);
    if (line.starts_with(prefix))
      included.emplace_back(line.substr(prefix.size(), line.find('>') - prefix.size()));
  }
  return included;
}

bool may_include(const fs::path& folder, const fs::path& other) {
  const auto [own, its] = std::ranges::mismatch(folder, other);
  if (own == folder.end() || its == other.end()) return true;
  fs::path sibling;
  for (auto step = folder.begin(); step != std::next(own); ++step) sibling /= *step;
  return siblings_used().at(sibling).contains(*its);
}

TEST_CASE("folders: each is known, and includes only the siblings that it may") {
  int includes = 0;
  for (const fs::path& file : product_sources()) {
    INFO(file.string());
    REQUIRE(siblings_used().contains(file.parent_path()));
    for (const fs::path& included : includes_of(file)) {
      CHECK_MESSAGE(may_include(file.parent_path(), included.parent_path()), included.string());
      ++includes;
    }
  }
  CHECK(includes > 1000);
}

TEST_CASE("folders: no siblings include each other, even by way of others") {
  std::set<fs::path> settled;
  for (size_t round = 0; round < siblings_used().size(); ++round) {
    for (const auto& [name, used] : siblings_used()) {
      const fs::path folder = name;
      const auto is_settled = [&](const std::string& sibling) {
        return settled.contains(folder.parent_path() / sibling);
      };
      if (std::ranges::all_of(used, is_settled)) settled.insert(folder);
    }
  }
  CHECK(settled.size() == siblings_used().size());
}

}  // namespace
}  // namespace dagweft
