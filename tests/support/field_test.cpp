#include <doctest/doctest.h>

#include <dagweft/support/field.hpp>

namespace dagweft {
namespace {

/// The canonical form, or else the first message.
std::string read_example(const std::string& text) {
  const Fields fields = {
      Field::integers("size", "").at_least(1).one_of({"same"}),
      Field::number("fill", ""),
      Field::number("rate", "").above(0),
      Field::typed("rule", "",
                   {Field::object("decay", "", {Field::number("by", "").defaults_to(2)})}),
      Field::map("parts", "", {Field::boolean("on", "").required()}),
  };
  Diagnostics faults;
  const Object read = read_fields(parse_json({"a.json", text}), fields, "it", faults);
  return faults.empty() ? to_string(read) : faults[0].message;
}

TEST_CASE("field: short forms become canonical") {
  CHECK(read_example(R"({"size": 3.0, "fill": null})") == R"({"size": [3]})");
  CHECK(read_example(R"({"size": "same"})") == R"({"size": "same"})");
  CHECK(read_example(R"({"rule": "decay"})") == R"({"rule": {"type": "decay", "by": 2}})");
  CHECK(read_example(R"({"fill": "-inf"})") == R"({"fill": "-inf"})");
}

TEST_CASE("field: each kind of fault is named") {
  CHECK(read_example(R"({"size": [2, 0]})") == "`size` must be at least 1, not 0");
  CHECK(read_example(R"({"size": 1e30})") == "`size` must be a smaller integer, not 1e+30");
  CHECK(read_example(R"({"rate": "inf"})") == R"(`rate` must be a number, not "inf")");
  CHECK(read_example(R"({"rule": {"by": 1}})") == "`rule` needs `type`");
  CHECK(read_example(R"({"parts": {"a": {}}})") == "`a` needs `on`");
  CHECK(read_example(R"({"parts": {"a": 1}})") == "`a` must be an object, not 1");
}

}  // namespace
}  // namespace dagweft
