// Which rows and cells a file of CSV or Parquet holds.

#include <doctest/doctest.h>

#include <fmt/format.h>

#include <dagweft/tests/data/tables/parquet_writer.hpp>
#include <dagweft/tests/data/tables/two_files.hpp>

namespace dagweft::testing {
namespace {

constexpr std::string_view column_a = R"("inputs": {"x": {"column": "a"}})";

TEST_CASE("rows: predictions pass over a last row only if its sums check") {
  TwoFiles files("firm,a,y\nx,1,1\ny,3,2\n", 1, column_a);
  CHECK(files.later("firm,a\nShell,1\nBP,2\nTotal,7\n") == Numbers{1, 2, 7});
  CHECK(files.later("place,a\nAisne,1\nOise,2\nSomme,1\n") == Numbers{1, 2, 1});
  CHECK(files.later("firm,a\nShell,0\nBP,0\nTotal,0\n") == Numbers{0, 0, 0});
  CHECK(files.later("firm,a\nShell,1\nBP,2\nTotal,3\n") == Numbers{1, 2});
  CHECK_MENTIONS(files.fixture.notes, "passed over row 4, which holds totals");

  TwoFiles two("a,b,y\n1,1,1\n", 2);
  CHECK(two.later("firm,a,b\nx,1,5\ny,2,7\nTotal,3,9\n").size() == 6);
  CHECK(two.later("firm,a,b\nx,1,5\ny,2,7\nTotal,3,6\n").size() == 4);
}

TEST_CASE("rows: one whose cells are all empty gets an answer, but is not trained on") {
  TwoFiles files("a,b,y\n1,10,1\n,,\n3,30,2\n", 2);
  CHECK(files.trained_on() == Numbers{1, 10, 3, 30});
  CHECK(files.later("a,b\n5,6\n,\n\n7,8\n\n") == Numbers{5, 6, 2, 20, 7, 8});
  CHECK(TwoFiles("a,y\n1,1\n3,2\n", 1).later("a\n5\n\n\"\"\n7\n\n") == Numbers{5, 2, 2, 7});
}

TEST_CASE("rows: a stray quote swallows none") {
  for (const std::string second : {"\"big one", "12\"", "plain"}) {
    std::string table = "a\tnote\ty\n";
    for (int row = 0; row < 40; ++row) {
      table += fmt::format("{}\t{}\t1\n", row, row == 5 ? "\"big one" : (row == 25 ? second : "x"));
    }
    CHECK(TwoFiles(table, 1, column_a).trained_on().size() == 40);
  }
  CHECK(TwoFiles("a,note,y\n1,\"big one,1\n2,x,1\n3,\"big\" one,1\n", 1, column_a).trained_on() ==
        Numbers{1, 2, 3});
  CHECK(TwoFiles("a\tnote\ty\n1\t\"two\nlines\"\t1\n", 1, column_a).trained_on() == Numbers{1});
}

TEST_CASE("cells: a space may stand before a quote") {
  TwoFiles files("a, town, y\n0.5, \"Bath, UK\", 1\n1, \"a \"\"b\"\"\" , 2\n", 3);
  CHECK(files.trained_on() == Numbers{0.5, 1, 0, 1, 0, 1});
  CHECK(files.fixture.splits().fitted["x"].columns[1].categories ==
        std::vector<std::string>{"Bath, UK", "a \"b\""});
}

TEST_CASE("encodings: the refusal names the setting, and the setting reads the file") {
  const std::string utf8 = "town,y\nZürich,1\nBern,2\n";
  const std::string latin = "town,y\nZ\xfcrich,1\nBern,2\n";
  std::string utf16 = "\xff\xfe";
  for (const char letter : latin) utf16 += std::string{letter, 0};
  for (const auto& [name, bytes] : {std::pair("windows-1252", latin), {"utf-16", utf16}}) {
    CHECK_MENTIONS(TwoFiles(bytes, 1).refusal(), "not UTF-8", "data.table.encoding");
    TwoFiles files(bytes, 1, fmt::format(R"("table": {{"encoding": "{}"}})", name));
    CHECK(files.trained_on() == Numbers{1, 0});
    CHECK(files.fixture.splits().fitted["x"].columns[0].categories[1] == "Zürich");
    CHECK(files.later(utf8) == Numbers{1, 0});
  }
  CHECK_MENTIONS(TwoFiles(latin, 1, R"("table": {"encoding": "latin-99"})").refusal(),
                 "no encoding `latin-99`");
  CHECK_MENTIONS(TwoFiles("a,y\n\x81,1\n", 1, R"("table": {"encoding": "cp1252"})").refusal(),
                 "line 2: the text is not cp1252");
}

TypedColumn two_targets() { return {"y", "int32", {"1", "2"}}; }

TEST_CASE("Parquet: a duration is in seconds, whatever its unit") {
  TwoFiles files(
      parquet_bytes({{"a", "duration[ns]", {"59500000000", "1000000000"}}, two_targets()}), 1);
  CHECK(files.trained_on() == Numbers{59.5, 1});
  CHECK(files.later(parquet_bytes({{"a", "duration[us]", {"59500000"}}})) == Numbers{59.5});
  CHECK_MENTIONS(files.refusal_of("a\n59500\n"), "training had durations");
}

TEST_CASE("Parquet: typed numbers are never ambiguous, and texts obey the settings") {
  const std::string comma = R"("table": {"decimal": ","})";
  const std::string file = parquet_bytes(
      {{"a", "string", {"1,125", "2"}}, {"b", "decimal", {"1.125", "2"}}, two_targets()});
  CHECK(TwoFiles(file, 2, comma).trained_on() == Numbers{1.125, 1.125, 2, 2});
  CHECK_MENTIONS(TwoFiles(file, 2).refusal(), "`1,125` is ambiguous");
}

TEST_CASE("Parquet: columns of bytes are passed over, but can be ids") {
  const std::string bytes = std::string(15, '\xff');
  const std::string file = parquet_bytes({{"id", "uuid", {bytes + "a", bytes + "b"}},
                                          {"blob", "binary", {"\xff", ""}},
                                          {"a", "double", {"1.5", "2"}},
                                          two_targets()});
  TwoFiles files(file, 1);
  CHECK(files.trained_on() == Numbers{1.5, 2});
  CHECK_MENTIONS(files.fixture.notes, "column `id` holds bytes, and is passed over");
  CHECK(files.fixture.unlabelled("first", files.fixture.splits().fitted, "id").id(1) ==
        "ffffffff-ffff-ffff-ffff-ffffffffff62");
}

TEST_CASE("Parquet: a flipped bit fails its page's checksum") {
  std::string file = parquet_bytes({{"a", "int64", {"81985529216486895", "7"}}, two_targets()});
  file[file.find("\xef\xcd\xab\x89")] ^= 1;
  CHECK_MENTIONS(TwoFiles(file, 1).refusal(), "cannot read", "as Parquet", "checksum");
}

TEST_CASE("Parquet: any of its endings, and a folder of parts with columns in their paths") {
  const auto part = [](const std::string& type, const std::string& a) {
    return parquet_bytes({{"y", "int32", {"1"}}, {"a", type, {a}}});
  };
  DataFixture fixture = DataFixture::regressor("3", "1", R"("train": "sales")");
  fixture.write("sales/_SUCCESS", "");
  fixture.write("sales/town=Bath%2C UK/part.10.parquet.gzip", part("double", "2.5"));
  fixture.write("sales/town=Bath%2C UK/part.2.parquet.gzip", part("int64", "1"));
  fixture.write("sales/town=Oslo/0000", part("float", "3"));
  const Splits splits = fixture.splits();
  CHECK(fixture.values(splits.train, "x", 3) == Numbers{1, 1, 0, 2.5, 1, 0, 3, 0, 1});
  CHECK(splits.fitted["x"].columns[1].categories[0] == "Bath, UK");
  fixture.write("sales/town=Oslo/0001", part("string", "3"));
  CHECK_MENTIONS(fixture.failure(), "0001 differs from", "the type of `a`");
  fixture.write("sales/train.parquet", part("double", "1"));
  CHECK_MENTIONS(fixture.failure(), "are splits");
}

}  // namespace
}  // namespace dagweft::testing
