#include <doctest/doctest.h>

#include <cmath>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {
namespace {

Json json_from(std::string text) { return parse_json({"a.json", std::move(text)}); }

std::string text_at(const Span& span) {
  return span.source->text.substr(span.begin, span.end - span.begin);
}

TEST_CASE("json: every key and value knows its text") {
  const Json json =
      json_from("\xEF\xBB\xBF{\r\n\t\"a\\\"\" : [-1.5e+3,true,null ,\"é\\\\\"], \"b\":{}}");
  const Member& first = *json.object().begin();
  CHECK(text_at(first.key_span) == R"("a\"")");
  CHECK(to_string(first.key_span) == "a.json:2:2");
  std::string items;
  for (const Json& item : first.value.list()) items += text_at(item.span) + "|";
  CHECK(items == R"(-1.5e+3|true|null|"é\\"|)");
  CHECK(text_at(json["b"].span) == "{}");
}

TEST_CASE("json: text comes back as it was") {
  const std::string text =
      R"({"z": [1, 1.0, 0.1, 1e+100, -9223372036854775808], "a": "\"\n\u0001é", "e": {}})";
  CHECK(to_string(json_from(text)) == text);
  CHECK(to_string(std::vector<double>{INFINITY, -INFINITY, NAN}) == R"(["inf", "-inf", "nan"])");
  CHECK(json_from("18446744073709551615").number() == 0x1p64);
}

TEST_CASE("json: what fits on a line stays on one") {
  const std::string word(70, 'w');
  const Json item = Object{{"name", word}};
  CHECK(to_pretty_string(Object{{"list", Json::List{item, item}}, {"short", Json::List{1, 2}}}) ==
        "{\n  \"list\": [\n    " + to_string(item) + ",\n    " + to_string(item) +
            "\n  ],\n  \"short\": [1, 2]\n}\n");
}

TEST_CASE("json: faults have a place and a cause") {
  using doctest::Contains;
  CHECK_THROWS_WITH(json_from(std::string(100'000, '[')), Contains("limit of 64 levels"));
  CHECK_THROWS_WITH(json_from("[1e999]"), Contains("too large"));
  CHECK_THROWS_WITH(json_from("{} {}"), Contains("a.json:1:4"));
  CHECK_THROWS_WITH(json_from(std::string("{}\0x", 4)), Contains("a.json:1:3"));
  CHECK_THROWS_WITH(json_from("[\"\xE9\"]"), Contains("UTF-8"));
  CHECK_THROWS_WITH(json_from("\xFF\xFE{"), Contains("UTF-16"));
  CHECK_THROWS_WITH(json_from(R"({"a" "b"})"), Contains("put a colon"));
  CHECK_THROWS_WITH(json_from(R"({"a": 1, "\u0061": 2})"), Contains("`a` is given twice"));
}

TEST_CASE("json: a file cut anywhere is refused") {
  const std::string text = R"({"a": [1.5e3, true, "é\n"], "b": {"c": null}})";
  for (size_t length = 0; length < text.size(); ++length) {
    CHECK_THROWS_AS(json_from(text.substr(0, length)), Error);
  }
}

}  // namespace
}  // namespace dagweft
