#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::testing {
namespace {

/// Embeds `ids` in that many rows. `other` is the settings of a second input of the same shape.
std::string embedding_model(const std::string& tokenizer, std::string_view time,
                            std::string_view source, std::string_view settings,
                            std::string_view other, int rows = 26) {
  return fmt::format(R"({{
    "inputs": {{"ids": {{"shape": ["batch", {0}], "dtype": "int32"}},
               "other": {{"shape": ["batch", {0}], "dtype": "int32"}}}},
    "nodes": [{{"name": "words", "op": "embedding", "inputs": ["ids"], "num_embeddings": {1},
                "embedding_dim": 26}},
              {{"name": "loss", "op": "cross_entropy", "inputs": ["words", "other"], "dim": -1}}],
    "outputs": ["words"], "train": {{"loss": "loss"}},
    "data": {{"train": "{2}", "inputs": {{
      "ids": {{"tokenizer": "{3}/tests/data/text/{4}.json"{5}}}, "other": {{{6}}}}}}}}})",
                     time, rows, source, paths::checkout(), tokenizer, settings, other);
}

constexpr std::string_view free_time = R"("time")";
constexpr std::string_view mask_of_ids = R"("mask_of": "ids")";

TEST_CASE("text: a column's cells are tokenized as they are written, cut, and padded") {
  DataFixture fixture(
      embedding_model("word_piece", "4", "a.csv", R"(, "column": "Review")", mask_of_ids));
  fixture.write("a.csv", "n,Review\n1,007\n2,NA\n3,\n4,\"Good,\nbad film\"\n");
  const Splits splits = fixture.splits();
  CHECK(fixture.values(splits.train, "ids", 4) ==
        Numbers{2, 23, 3, 1, 2, 25, 3, 1, 2, 3, 1, 1, 2, 8, 18, 3});
  CHECK(fixture.values(splits.train, "other", 4) ==
        Numbers{1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 0, 0, 1, 1, 1, 1});
  CHECK_MENTIONS(fixture.notes, "1 of 4 texts were cut to 4 tokens", "row 5",
                 "1 of 4 rows lack a text");

  fixture.write("b.csv", "Review;n\n7;1\n");
  CHECK(fixture.values(fixture.unlabelled("b.csv", splits.fitted), "ids", 4) ==
        Numbers{2, 24, 3, 1});
}

TEST_CASE("text: two columns make a pair, with type ids") {
  DataFixture fixture(embedding_model("word_piece", free_time, "a.csv",
                                      R"(, "columns": ["q", "a"], "max_length": 6)",
                                      R"("types_of": "ids")"));
  fixture.write("a.csv", "a,q\nbad,the film is good\nis good,a\n");
  const Splits splits = fixture.splits();
  CHECK(fixture.values(splits.train, "ids", 6) == Numbers{2, 4, 6, 3, 9, 3, 2, 5, 3, 7, 8, 3});
  CHECK(fixture.values(splits.train, "other", 6) == Numbers{0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1});
}

TEST_CASE("text: a missing text is dropped or refused on request, and never has the length 0") {
  const auto read = [](std::string_view settings) {
    DataFixture fixture(embedding_model("byte_level", free_time, "a.csv", settings, mask_of_ids));
    fixture.write("a.csv", "n,ids\n1,a.\n2,\n");
    if (std::string failure = fixture.failure(); !failure.empty()) return failure;
    const Dataset train = fixture.splits().train;
    return fmt::format("{} rows, the last of {}", train.size(),
                       train.length("time", train.size() - 1));
  };
  CHECK(read("") == "2 rows, the last of 1");
  CHECK(read(R"(, "missing": "drop")") == "1 rows, the last of 2");
  CHECK_MENTIONS(read(R"(, "missing": "error")"), "a.csv, row 3", "missing");
}

TEST_CASE("text: a file is windows of tokens, however its lines end") {
  for (const char* text : {"abc abc\nab.", "abc abc\rab.", "\uFEFFabc abc\r\nab."}) {
    DataFixture fixture(
        embedding_model("byte_level", free_time, "a.txt", R"(, "max_length": 2)", ""));
    fixture.write("a.txt", text);
    const Splits splits = fixture.splits();
    CHECK(fixture.values(splits.train, "ids", 2) == Numbers{1, 13, 17, 10});
    CHECK(fixture.values(splits.train, "other", 2) == Numbers{13, 17, 10, 14});
    fixture.write("a.txt", "abc\n\xE9");
    CHECK_MENTIONS(fixture.failure(), "a.txt", "line 2", "UTF-8");
  }
}

TEST_CASE("text: an id beyond the embedding's rows is refused") {
  DataFixture table(embedding_model("word_piece", free_time, "a.csv", "", mask_of_ids, 9));
  table.write("a.csv", "ids\ngood\nbad\n");
  CHECK_MENTIONS(table.failure(), "row 3", "`bad` has the id 9", "0 to 8", "26 tokens");
  DataFixture file(embedding_model("word_piece", "2", "a.txt", "", "", 9));
  file.write("a.txt", "a good film is bad");
  CHECK_MENTIONS(file.failure(), "a.txt", "`bad` has the id 9");
}

}  // namespace
}  // namespace dagweft::testing
