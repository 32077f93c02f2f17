// Each model in broken/ has what it draws stored beside it. After a change of wording, run the
// tests with DAGWEFT_UPDATE_EXPECTED=1 and read the difference.

#include <doctest/doctest.h>

#include <dagweft/support/file.hpp>

#include "models.hpp"

namespace dagweft::testing {
namespace {

std::string report_on(const std::filesystem::path& file) {
  std::string report;
  try {
    report = render(validate(load_document(file)).diagnostics);
  } catch (const Error& error) {
    report = error.what();
  }
  const std::string folder = file.parent_path().string() + "/";
  while (report.find(folder) != std::string::npos) report.erase(report.find(folder), folder.size());
  return report;
}

TEST_CASE("model: each broken model draws its stored message") {
  int count = 0;
  for (const std::filesystem::path& file :
       std::filesystem::directory_iterator(model_folder() / "broken")) {
    if (file.extension() != ".json") continue;
    CAPTURE(file);
    const auto expected = std::filesystem::path(file).replace_extension(".txt");
    const std::string report = report_on(file);
    if (std::getenv("DAGWEFT_UPDATE_EXPECTED")) write_file(expected, report);
    CHECK_FALSE(report.empty());
    CHECK(report == read_file(expected));
    ++count;
  }
  CHECK(count >= 40);
}

}  // namespace
}  // namespace dagweft::testing
