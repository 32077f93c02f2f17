#include <doctest/doctest.h>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/starter/starter.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/tables/parquet_writer.hpp>
#include <dagweft/tests/data/tables/two_files.hpp>

namespace dagweft::testing {
namespace {

using Names = std::vector<std::string>;

Names classes_of(std::string_view table) {
  DataFixture fixture =
      DataFixture::classifier("1", R"("train": "t", "inputs": {"label": {"missing": "drop"}})");
  fixture.write("t", table);
  return fixture.splits().fitted["label"].classes;
}

DataFixture embedding_model(std::string_view shape, int rows, std::string_view settings = "{}",
                            std::string_view file = "t.csv") {
  return DataFixture(fmt::format(
      R"({{"version": 1, "inputs": {{"x": {{"shape": ["batch"{}], "dtype": "int32"}}}},
      "nodes": [{{"op": "embedding", "num_embeddings": {}, "embedding_dim": 2}}],
      "outputs": ["embedding_0"], "data": {{"train": "{}", "inputs": {{"x": {}}}}}}})",
      shape, rows, file, settings));
}

TEST_CASE(
    "categories: `NA` is a class among codes, and wherever a file's type says that it is text") {
  CHECK(classes_of("a,label\n1,EU\n2,NA\n3,AS\n4,\n") == Names{"AS", "EU", "NA"});
  CHECK(classes_of("a,label\n1,male\n2,NA\n3,female\n") == Names{"female", "male"});
  CHECK(classes_of("a,label\n1,YES\n2,NA\n3,NO\n") == Names{"NO", "YES"});
  CHECK(classes_of(parquet_bytes(
            {{"a", "int32", {"1", "2", "3"}}, {"label", "string", {"male", "NA", ""}}})) ==
        Names{"NA", "male"});

  DataFixture images = DataFixture::classifier("1, 16, 16", R"("train": "pets")");
  for (const char* name : {"pets/null/a.png", "pets/NaN/a.png", "pets/cat/a.png"}) {
    images.write(name, read_file(data_file("grey.png")));
  }
  CHECK(images.splits().fitted["label"].classes == Names{"NaN", "cat", "null"});
}

TEST_CASE("categories: each is its text") {
  const std::string names = R"("inputs": {"x": {"categorical": "a"}})";
  const Names ids = {"1234567890123456781", "1234567890123456782"};
  const Numbers apart = {1, 0, 0, 1};
  CHECK(TwoFiles(fmt::format("a,y\n{},1\n{},2\n", ids[0], ids[1]), 2, names).trained_on() == apart);
  CHECK(TwoFiles(parquet_bytes({{"a", "int64", ids}, {"y", "int32", {"1", "2"}}}), 2, names)
            .trained_on() == apart);
  CHECK(TwoFiles("a,y\n1.1,1\n1.10,2\n", 2, names).trained_on() == apart);

  TwoFiles mixed("a,y\n1.1,1\n1.10,1\nbeta,1\n12E3,1\nrc,1\nold,1\nnew,1\n", 7);
  CHECK(mixed.fixture.splits().fitted["x"].columns[0].categories ==
        Names{"1.1", "1.10", "12E3", "beta", "new", "old", "rc"});
  CHECK(mixed.later("a;b\n1,10;x\n") == mixed.later("a\n1.10\n"));
  CHECK(mixed.later("a\n1.100\n") == mixed.later("a\nunheard of\n"));

  TwoFiles codes("a,y\n01067,1\n3.0,2\n", 2, names);
  CHECK(codes.later(parquet_bytes({{"a", "int32", {"3", "1067"}}})) == apart);
}

TEST_CASE("categories: the commonest get the places that the model has") {
  const std::string named = R"("inputs": {"x": {"columns": ["a", "b"]}})";
  CHECK(TwoFiles("a,b,y\np,5,1\nq,6,1\n", 4, named).trained_on() ==
        Numbers{1, 0, 0, 5, 0, 1, 0, 6});
  TwoFiles crowded("a,b,y\np,5,1\np,5,1\nq,6,1\nr,7,1\nr,7,1\n", 3, named);
  CHECK(crowded.later("a,b\np,1\nq,1\nr,1\n") == Numbers{1, 0, 1, 0, 0, 1, 0, 1, 1});
  CHECK_MENTIONS(crowded.fixture.notes, "room for 2 categories of `a`", "`q`");
  CHECK_MENTIONS(TwoFiles("a,b,y\np,5,1\nq,6,1\nr,7,1\n", 2, named).refusal(), R"(["batch", 4])");

  DataFixture embedded = embedding_model("", 3);
  embedded.write("t.csv", "x\np\np\nq\nr\nr\ns\n");
  CHECK(embedded.values(embedded.splits().train, "x", 1) == Numbers{0, 0, 2, 1, 1, 2});
}

TEST_CASE("categories: a model from `init` trains on any fold of its table") {
  const auto table = [](int towns, int streets, bool has_notes) {
    std::string text = "size,town,street,rooms,note,price\n";
    for (int row = 0; row < 600; ++row) {
      text += fmt::format("{}.5,t{},s{},{},{},{}.5\n", row % 17, row % towns, row % streets,
                          has_notes && row % 3 == 0 ? "3+" : std::to_string(row % 2),
                          has_notes ? std::to_string(row % 7) : "", row % 31);
    }
    return text;
  };
  const Scratch folder;
  write_file(folder / "t.csv", table(5, 150, true));
  const Network network = build_network(
      {make_starter({.data = folder / "t.csv", .target = "price", .directory = folder / ""})
           .model});
  for (const int more : {-4, -1, 1, 2, 3, 5}) {
    INFO(more);
    write_file(folder / "t.csv", table(5 + more, 150 + 17 * more, more > 0));
    CHECK(open_splits({network}, folder / "").train.size() == 510);
  }
}

TEST_CASE("categories: training hides a few embedded ones, so that the unknown row learns") {
  std::string table = "x\n";
  for (int row = 0; row < 4000; ++row) table += row % 2 ? "p\n" : "q\n";
  const auto hidden = [&](std::string_view settings, std::optional<uint64_t> epoch) {
    DataFixture fixture = embedding_model("", 3, settings);
    fixture.write("t.csv", table);
    return std::ranges::count(fixture.values(fixture.splits().train, "x", 1, epoch), 2);
  };
  CHECK(hidden("{}", 1) == doctest::Approx(200).epsilon(0.2));
  CHECK(hidden("{}", {}) == 0);
  CHECK(hidden(R"({"unknown_rate": 0})", 1) == 0);
}

TEST_CASE("tokens: neither bytes nor sentences pass for them") {
  for (const char* shape : {R"(, "length")", ", 8"}) {
    DataFixture sentences = embedding_model(shape, 30522, R"({"column": "text"})");
    sentences.write("t.csv", "text\na fine film\nnot for me\n");
    CHECK_MENTIONS(sentences.failure(), "column `text`", "holds one text a row");
  }
  DataFixture tokens = embedding_model(", 8", 50257, "{}", "t.txt");
  tokens.write("t.txt", "Some text, and a little more of it.");
  CHECK_MENTIONS(tokens.failure(), "is read as bytes", "50257");
}

}  // namespace
}  // namespace dagweft::testing
