#include <doctest/doctest.h>

#include <random>

#include <dagweft/ir/graph_text.hpp>
#include <dagweft/ir/model/format.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/ir/model/models.hpp>

namespace dagweft::testing {
namespace {

std::string reformatted(const std::string& text) {
  return format_model_as_written(document_from(text).root);
}

/// Writes JSON with a model's keys in any places, awkward scalars, and random white space.
struct RandomJson {
  std::mt19937 random;
  std::vector<std::string> tokens;

  std::string pick(const std::vector<std::string>& choices) {
    return choices[random() % choices.size()];
  }

  void add_value(int depth) {
    const auto kind = depth > 5 ? 0 : depth == 0 ? 2 : random() % 3;
    if (kind == 0) {
      return tokens.push_back(
          pick({"0", "-0", "-0.0", "1.0", "1e-6", "1E+2", "0.10000000000000001", "9007199254740993",
                "18446744073709551616", "5e-324", "true", "null", R"("")", R"("a, b: [c]")",
                R"("é\u00e9")", R"("\"\\\/\n")", R"("\ud83d\ude00")",
                '"' + std::string(70, 'w') + '"'}));
    }
    std::vector<std::string> keys = {"nodes", "blocks", "inputs",   "constants",
                                     "op",    "",       R"(\u006e)"};
    std::ranges::shuffle(keys, random);
    keys.resize(random() % 5);
    tokens.emplace_back(kind == 1 ? "[" : "{");
    for (const std::string& key : keys) {
      if (&key != keys.data()) tokens.emplace_back(",");
      if (kind == 2) tokens.insert(tokens.end(), {'"' + key + '"', ":"});
      add_value(depth + 1);
    }
    tokens.emplace_back(kind == 1 ? "]" : "}");
  }

  std::string text() {
    std::string text;
    for (const std::string& token : tokens) text += token + pick({"", "", " ", "\r\n", "\n\t"});
    return text;
  }
};

/// Whether the text is those tokens, with only spaces and line breaks around them.
bool consists_of(std::string_view text, const std::vector<std::string>& tokens) {
  for (const std::string& token : tokens) {
    text.remove_prefix(std::min(text.find_first_not_of(" \n"), text.size()));
    if (!text.starts_with(token)) return false;
    text.remove_prefix(token.size());
  }
  return text == "\n";
}

TEST_CASE("format: only white space changes, and any white space gives one layout") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomJson json{std::mt19937(seed)};
    json.add_value(0);
    const std::string text = json.text();
    const std::string formatted = reformatted(text);
    CAPTURE(text);
    REQUIRE(consists_of(formatted, json.tokens));
    REQUIRE(reformatted(formatted) == formatted);
    REQUIRE(reformatted(json.text()) == formatted);

    const Json value = document_from(text).root;
    const std::string written = format_model(value);
    REQUIRE(to_string(document_from(written).root) == to_string(value));
    REQUIRE(reformatted(written) == written);
  }
}

TEST_CASE("format: a model keeps its graph") {
  const Document model = model_of_everything();
  const Document again{document_from(format_model_as_written(model.root)).root, model.directory};
  CHECK(to_text(build_network(again).graph) == to_text(build_network(model).graph));
}

TEST_CASE("format: nodes and declarations have a line each, and long lists of names fill theirs") {
  const std::string word = '"' + std::string(50, 'w') + '"';
  const std::string two = word + ", " + word;
  const std::string expected = R"({
  "vars": {"eps": 1e-6},
  "inputs": {
    "x": {"shape": ["batch", 4]}
  },
  "constants": {},
  "blocks": {
    "far": {"file": "other.json", "block": "near"},
    "own": {
      "inputs": ["x"],
      "nodes": [
        {"op": "relu"}
      ]
    }
  },
  "nodes": [
    {"opp": "concat", "inputs": [)" +
                               two + ", " + two + R"(]}
  ],
  "outputs": [
    )" + two + ",\n    " + word +
                               R"(
  ]
}
)";
  std::string one_line = expected;
  std::erase(one_line, '\n');
  CHECK(reformatted(one_line) == expected);
}

TEST_CASE("format: the repository's models are formatted") {
  for (const char* folder : {"/examples", "/bench", "/blocks"}) {
    for (const std::filesystem::path& file :
         std::filesystem::recursive_directory_iterator(paths::checkout() + folder)) {
      if (file.extension() != ".json") continue;
      const std::string text = read_file(file);
      const Json json = document_from(text).root;
      if (json["nodes"].is_null() && json["blocks"].is_null()) continue;
      CHECK_MESSAGE((format_model_as_written(json) == text), "run dagweft fmt ", file.string());
    }
  }
}

}  // namespace
}  // namespace dagweft::testing
