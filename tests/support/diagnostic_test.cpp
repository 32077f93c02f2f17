#include <doctest/doctest.h>

#include <dagweft/support/diagnostic_json.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft {
namespace {

/// An error at the first `!`.
Diagnostics error_in(const std::string& text, int64_t first_line = 1) {
  const auto begin = static_cast<uint32_t>(text.find('!'));
  return {{"bad", {std::make_shared<const Source>("f", text, first_line), begin, begin + 1}}};
}

TEST_CASE("diagnostic: carets stay in line after tabs and wide characters") {
  CHECK(render(error_in("x\r\n\té日本!\r\n", 9)) ==
        "error: bad\n"
        "  --> f:10:5\n"
        "   |\n"
        "10 |   é日本!\n"
        "   |        ^\n");
}

TEST_CASE("diagnostic: a huge line is cut down to the fault") {
  const std::string side(30, 'x');
  const std::string filler(1'000'000, 'x');
  CHECK(render(error_in(filler + "!" + filler)) == "error: bad\n --> f:1:1000001\n  |\n1 | ..." +
                                                       side + "!" + side + "...\n  | " +
                                                       std::string(33, ' ') + "^\n");
}

TEST_CASE("diagnostic: a place without text shows what is known") {
  CHECK(render(error_in("", 7)) == "error: bad\n --> f:7\n");
  CHECK(render(error_in("", 0)) == "error: bad\n --> f\n");
  CHECK(std::string(Error("bad", {}, "mend it").what()) == "error: bad\n  = help: mend it\n");
}

TEST_CASE("diagnostic: users' text cannot steer the terminal") {
  CHECK(render(error_in("\x1b[2J!")).find('\x1b') == std::string::npos);
}

TEST_CASE("diagnostic: as JSON, it has its whole range") {
  CHECK(to_string(to_json(error_in("a\né!"))) ==
        R"([{"severity": "error", "message": "bad", "file": "f", "line": 2, "column": 2, )"
        R"("end_line": 2, "end_column": 3, "labels": [], "notes": []}])");
}

TEST_CASE("diagnostic: only near spellings are suggested") {
  const std::vector<std::string_view> words = {"stride", "max_pool2d", "lr", "x"};
  CHECK(nearest("strides", words) == "stride");
  CHECK(nearest("stirde", words) == "stride");
  CHECK(nearest("MaxPool2d", words) == "max_pool2d");
  CHECK(nearest("learning_rate", words) == "lr");
  CHECK(suggest("y", words) == "");
  CHECK(suggest("padding", words) == "");
}

TEST_CASE("diagnostics: the first code that a fault is given stays") {
  Error error({{.message = "one", .code = Code::file}, {.message = "two"}});
  error.classify(Code::data);
  error.classify(Code::run);
  CHECK(std::string(error.what()) == "error: one\n  = code: file\n\nerror: two\n  = code: data\n");
  CHECK(to_json(error.diagnostics()).list()[1]["code"] == Json("data"));
}

TEST_CASE("diagnostics: the manual lists every code") {
  const std::string manual = read_file(paths::checkout() + "/docs/diagnostics.md");
  int value = 1;
  for (std::string name; !(name = to_string(static_cast<Code>(value))).empty(); ++value) {
    CHECK_MESSAGE(manual.find("| `" + name + "` |") != std::string::npos, name);
  }
  CHECK(value > static_cast<int>(Code::usage));
}

}  // namespace
}  // namespace dagweft
