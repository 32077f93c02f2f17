#include <dagweft/tests/data/tables/two_files.hpp>

#include <fmt/format.h>

namespace dagweft::testing {

TwoFiles::TwoFiles(std::string_view training, int width, std::string_view more)
    : fixture(DataFixture::regressor(
          std::to_string(width), "1",
          fmt::format(R"("train": "first"{}{})", more.empty() ? "" : ", ", more))),
      width_(width) {
  fixture.write("first", training);
}

Numbers TwoFiles::trained_on() { return fixture.values(fixture.splits().train, "x", width_); }

Numbers TwoFiles::later(std::string_view file) {
  fixture.write("later", file);
  return fixture.values(fixture.unlabelled("later", fixture.splits().fitted), "x", width_);
}

std::string TwoFiles::refusal_of(std::string_view file) {
  fixture.splits();
  try {
    later(file);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace dagweft::testing
