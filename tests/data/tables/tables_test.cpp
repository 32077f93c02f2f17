#include <doctest/doctest.h>

#include <algorithm>

#include <dagweft/data/tables/dates.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>

namespace dagweft::testing {
namespace {

constexpr std::string_view plain_csv = R"("train": "t.csv")";
constexpr std::string_view named_csv =
    R"("train": "t.csv", "inputs": {"x": {"columns": ["body mass", "town"]}})";

std::string table_failure(std::string_view table, std::string_view shape = "2") {
  DataFixture fixture = DataFixture::classifier(shape, plain_csv);
  fixture.write("t.csv", table);
  return fixture.failure();
}

TEST_CASE("tables: every ordinary form gives the clean file's result") {
  for (const std::string table : {
           "body mass,town,label\n1250.5,Oslo,0\n-2,Zürich,2\n",
           "body mass,town,label\r\n1250.5,Oslo,0\r\n-2,Zürich,2",
           "body mass,town,label\r1250.5,Oslo,0\r-2,Zürich,2\r",
           "\ufeffbody mass;town;label\n1250,5;Oslo;0\n-2;Zürich;2\n",
           "sep=;\nbody mass;town;label\n1.250,5;Oslo;0\n−2;Zürich;2\n",
           "body mass\ttown\tlabel\n1 250,5\tOslo\t0.0\n(2)\tZu\u0308rich\t2.0\n",
           "\"body mass\",town,label\n\"1,250.5\",\"Oslo\",0\n-2,\"Zürich\",\"2\"\n",
           "Body_Mass , TOWN, Label\n1.2505e3, Oslo , 0\n\n  \n,,\n-2, \"Zürich\", 2\n\n",
           "Survey of 2024\n\nbody mass,town,label\n1250.5,Oslo,0\n-2,Zürich,2\n",
           "Survey,,\nExported,2024-01-31,\n,,\nbody mass,town,label\n1250.5,Oslo,0\n-2,Zürich,2\n",
           ",label,town,note,body mass,\n0,0,Oslo,\"a\nb\",1250.5,\n1,2,Zürich,\"\"\"\",-2,\n",
           "body mass,town,label\n1250.5,Oslo,0,\n-2,Zürich,2,\n",
           "```csv\nbody mass,town,label\n1250.5,Oslo,0\n-2,Zürich,2\n```\n",
           "town,body mass,label\nOslo,1250.5,0\nZürich,-2,2\nTotal,1248.5,2\n",
           "town;body mass;label\nOslo;1.250,5 €;0\nZürich;€ (2);2\nSumme;1.248,5 €;2\n",
       }) {
    INFO(table);
    DataFixture fixture = DataFixture::classifier("3", named_csv);
    fixture.write("t.csv", table);
    const Dataset data = fixture.splits().train;
    CHECK(fixture.values(data, "x", 3) == Numbers{1250.5, 1, 0, -2, 0, 1});
    CHECK(fixture.values(data, "label", 1) == Numbers{0, 2});
  }
}

TEST_CASE("tables: a file without a header loses no row") {
  DataFixture fixture = DataFixture::classifier(
      "2", R"("train": "t.csv", "inputs": {"label": {"column": "column_3"}})");
  fixture.write("t.csv", "5.1,3.5,setosa\n7,3.25,virginica\n");
  const Splits splits = fixture.splits();
  CHECK(are_near(fixture.values(splits.train, "x", 2), {5.1, 3.5, 7, 3.25}));
  CHECK(splits.fitted["label"].classes == std::vector<std::string>{"setosa", "virginica"});
  CHECK_MENTIONS(fixture.notes, "has no header");
}

TEST_CASE("tables: a fault names the file, the row and the column") {
  CHECK_MENTIONS(table_failure("Title\n\na,b,label\n1,2,0\n\n \n3,x4,1\n5,6,1\n"),
                 "t.csv, row 7, column `b`", "`x4` is not a number");
  CHECK_MENTIONS(table_failure("a,b,label\n1,2,0\n3,inf,1\n"), "row 3", "not a finite number");
  CHECK_MENTIONS(table_failure("a,b,label\n1,2,0\n3,1e39,1\n"), "row 3", "does not fit in float32");
  CHECK_MENTIONS(table_failure("a,b,label\n1,2,0\n3,1\n4,5,1\n"), "row 3",
                 "expected 3 cells, but found 2");
  CHECK_MENTIONS(table_failure("a,b,label\n1,2,0\n3,4,\"1\n4,5,1\n"), "row 3",
                 "quote is never closed");
  CHECK_MENTIONS(table_failure("a,b,label\n1,2,0\n3,4,\n"), "row 3, column `label`", "is empty");
  CHECK_MENTIONS(table_failure("a,b,label\n1,2,0\n3,caf\xe9,1\n"), "row 3", "not UTF-8");
  CHECK_MENTIONS(table_failure(std::string("\xff\xfe"
                                           "a\0,\0b\0\n\0",
                                           10)),
                 "not UTF-8");
  CHECK_MENTIONS(table_failure("a,b,lable\n1,2,0\n"), "no column `label`", "`lable`");
  CHECK_MENTIONS(table_failure("a,a,label\n1,2,0\n"), "2 columns called `a`");
  CHECK_MENTIONS(table_failure("a,b,label\n"), "no rows of data");
  CHECK_MENTIONS(table_failure(""), "t.csv is empty");
}

TEST_CASE("tables: what could be read two ways is refused") {
  CHECK_MENTIONS(table_failure("a;b;label\n1.234;2;0\n"), "`1.234` is ambiguous", "decimal");
  CHECK_MENTIONS(table_failure("a\tb\tlabel\n1,234\t2\t0\n"), "`1,234` is ambiguous");
  CHECK_MENTIONS(table_failure("a,label\n01/02/2024,0\n", "7"), "`01/02/2024` is ambiguous");
  CHECK(table_failure("a,label\n01/02/2024,0\n13/02/2024,1\n", "7").empty());
}

TEST_CASE("tables: four features declared and three columns given") {
  CHECK_MENTIONS(table_failure("a,b,c,label\n1,2,3,0\n", "4"), "input `x` is [batch, 4]",
                 "t.csv gives it 3 columns", R"(["batch", 3])");
}

TEST_CASE("tables: a bad label names the row and the range") {
  for (const std::string label : {"3", "-1", "1.5"}) {
    CHECK_MENTIONS(table_failure("a,b,label\n1,2,0\n1,2," + label + "\n"), "row 3", "from 0 to 2");
  }
  CHECK(table_failure("a,b,label\n1,2,0\n1,2,-100\n").empty());
}

TEST_CASE("tables: rows keep their numbers and their order across blocks") {
  constexpr int rows = 30'000;
  std::string table = "a,note,label\r\n";
  for (int row = 0; row < rows; ++row) table += std::to_string(row) + ",\"two,\r\nlines\",1\r\n";
  DataFixture fixture =
      DataFixture::classifier("1", R"("train": "t.csv", "inputs": {"x": {"column": "a"}})");
  fixture.write("t.csv", table);
  const Splits splits = fixture.splits();
  const Numbers all = fixture.values(splits.train, "x", 1);
  CHECK(all.size() == rows);
  CHECK(std::ranges::is_sorted(all));
  Numbers streamed;
  stream_dataset({fixture.network, false}, {"t.csv", fixture.folder / ""}, splits.fitted,
                 [&](const Dataset& part) {
                   for (const double value : fixture.values(part, "x", 1))
                     streamed.push_back(value);
                 });
  CHECK(streamed == all);
  fixture.write("t.csv", table + "bad,,1\r\n");
  CHECK_MENTIONS(fixture.failure(), "row 30002");
}

TEST_CASE("tables: classes and categories keep their mapping in a later file") {
  DataFixture fixture = DataFixture::classifier("3", named_csv);
  fixture.write("t.csv", "body mass,town,label\n1,Oslo,small\n3,Bern,big\n");
  const Fitted fitted = fixture.splits().fitted;
  CHECK(fitted["label"].classes == std::vector<std::string>{"big", "small"});
  fixture.write("small.csv", "body mass,town,label\n1,Oslo,small\n");
  const Dataset small = open_dataset({fixture.network}, {"small.csv", fixture.folder / ""}, fitted);
  CHECK(fixture.values(small, "label", 1) == Numbers{1});
  fixture.write("new.csv", "id,town,body mass\n007,OSLO,NA\n1.50,Rome,5\n");
  const Dataset later = fixture.unlabelled("new.csv", fitted, "id");
  CHECK(fixture.values(later, "x", 3) == Numbers{2, 0, 1, 5, 0.5, 0.5});
  CHECK(later.id(0) + " " + later.id(1) == "007 1.50");
}

TEST_CASE("tables: a word in another case is the same category, but a letter is not") {
  DataFixture fixture = DataFixture::classifier("2", plain_csv);
  fixture.write("t.csv", "town,label\nOslo,a\nOslo,A\noslo.,a\nBern,a\n");
  const Fitted fitted = fixture.splits().fitted;
  CHECK(fitted["x"].columns[0].categories == std::vector<std::string>{"Bern", "Oslo"});
  CHECK(fitted["label"].classes == std::vector<std::string>{"A", "a"});
  CHECK_MENTIONS(fixture.notes, "`A` and `a`");
}

TEST_CASE("tables: statistics come from the training split alone, and a target's can be undone") {
  DataFixture fixture = DataFixture::regressor("1", "1", R"("train": "t.csv", "validation": "v.csv",
      "inputs": {"x": {"standardize": true}, "y": {"standardize": true}})");
  fixture.write("t.csv", "x,y\n1700000001,10\n1700000003,30\n");
  fixture.write("v.csv", "x,y\n1700000012,100\n,20\n");
  const Splits splits = fixture.splits();
  CHECK(fixture.values(splits.train, "x", 1) == Numbers{-1, 1});
  CHECK(fixture.values(*splits.validation, "x", 1) == Numbers{10, 0});
  CHECK_MENTIONS(fixture.notes, "`x` (1 missing)");
  CHECK(splits.fitted["y"].scaling.undone(std::vector{8.0F}) == Numbers{100});
}

TEST_CASE("tables: a category that only held-out rows have keeps its place, and is not learnt") {
  DataFixture fixture = DataFixture::regressor("4", "1", R"("train": "t.csv", "validation": 0.25)");
  fixture.write("t.csv", "c,y\na,1.5\nb,2\nc,3\nd,4\n");
  const Splits splits = fixture.splits();
  CHECK(splits.fitted["x"].columns[0].categories.size() == 3);
  CHECK(are_near(fixture.values(*splits.validation, "x", 4), {1. / 3, 1. / 3, 1. / 3, 0}));
}

TEST_CASE("tables: rows are dropped only when asked, with a note, and never from predictions") {
  DataFixture fixture =
      DataFixture::classifier("1", R"("train": "t.csv", "inputs": {"label": {"missing": "drop"}})");
  fixture.write("t.csv", "a,label\n1,0\n2,\n3,1\n");
  const Splits splits = fixture.splits();
  CHECK(fixture.values(splits.train, "x", 1) == Numbers{1, 3});
  CHECK_MENTIONS(fixture.notes, "left out 1 of 3 rows", "row 3");
  CHECK(fixture.unlabelled("t.csv", splits.fitted).size() == 3);
}

TEST_CASE("tables: columns that share an embedding get rows of their own") {
  DataFixture fixture(
      R"({"version": 1, "inputs": {"x": {"shape": ["batch", 2], "dtype": "int32"}, "w": {"shape": ["batch"]}},
    "nodes": [{"op": "embedding", "num_embeddings": 6, "embedding_dim": 2}], "outputs": ["embedding_0", "w"],
    "data": {"train": "t.csv", "inputs": {"x": {"columns": ["a", "b"]}, "w": {"column": "b", "values": {"q": 0.5, "p": 3}}}}})");
  fixture.write("t.csv", "a,b\nx,q\ny,p\n,p\n");
  const Dataset data = fixture.splits().train;
  CHECK(fixture.values(data, "x", 2) == Numbers{0, 4, 1, 3, 2, 3});
  CHECK(fixture.values(data, "w", 1) == Numbers{0.5, 3, 3});
}

TEST_CASE("tables: Parquet and gzipped CSV give the same values") {
  std::vector<Numbers> read;
  for (const std::string name : {"table.parquet", "table.csv.gz"}) {
    DataFixture fixture = DataFixture::classifier(
        "12", R"("train": ")" + name +
                  R"(", "inputs": {"x": {"columns": ["size", "price", "ok", "town", "day"]}})");
    const std::string bytes = read_file(data_file(name));
    fixture.write(name, bytes);
    read.push_back(fixture.values(fixture.splits().train, "x", 12));
    fixture.write(name, bytes.substr(0, bytes.size() - 9));
    CHECK_MENTIONS(fixture.failure(), name.c_str());
  }
  CHECK(read[0] == read[1]);
  CHECK(Numbers(read[0].begin() + 12, read[0].begin() + 17) == Numbers{3, 2.5, 0, 1, 0});
}

TEST_CASE("tables: spellings of dates") {
  for (const std::string date :
       {"2024-01-31", "2024/1/31", "31/01/2024", "31.01.2024", "31 Jan 2024", "January 31, 2024",
        "31-Jan-24", "2024-01-31T00:00:00Z", "2024-01-31 02:00+02:00", "31/1/24 12:00 AM"}) {
    INFO(date);
    CHECK(written_date(date)->days(DateOrder::day_first) == 19753);
  }
  CHECK(written_date("1/31/2024 6:00:00 PM")->days(DateOrder::month_first) == 19753.75);
  for (const char* other : {"2024-02-30", "1.2.3", "12-34", "May", "555-12-3456"})
    CHECK(!written_date(other));
}

TEST_CASE("tables: accounting zeros, failed formulas, units and times") {
  DataFixture fixture =
      DataFixture::classifier("3", R"("train": "t.csv", "table": {"units": {"Mass": "kg"}})");
  fixture.write("t.csv",
                "fee,mass,at,label\n $-   ,-2 kg,1:30 PM,0\n$4,3.5kg,06:15,1\n#DIV/0!,1,36:00,2\n");
  CHECK(fixture.values(fixture.splits().train, "x", 3) ==
        Numbers{0, -2, 13.5, 4, 3.5, 6.25, 2, 1, 36});
  fixture.write("t.csv", "fee,mass,at,label\n1,2 kg,1:30,0\n1,3 lb,1:30,1\n");
  CHECK_MENTIONS(fixture.failure(), "row 3", "`3 lb` is not a number");
  CHECK_MENTIONS(table_failure("a,b,label\n1,59:30,0\n1,1:02:03,1\n"), "row 2",
                 "`59:30` is ambiguous");
  for (const char* other : {"2:1", "12:75", "1:30 x", "a:bc"}) CHECK(!clock_value(other));
}

TEST_CASE("tables: a later file is told all that it lacks, and what lies far out") {
  DataFixture fixture =
      DataFixture::classifier("3", R"("train": "t.csv", "inputs": {"x": {"standardize": true}})");
  fixture.write("t.csv", "age,mass_a,mass_b,label\n1,2,3,0\n2,3,4,1\n");
  const Fitted fitted = fixture.splits().fitted;
  fixture.write("new.csv", "age_years,mass_b\n1,2\n");
  CHECK_THROWS_WITH(fixture.unlabelled("new.csv", fitted),
                    doctest::Contains("no columns `age` and `mass_a`"));
  CHECK_THROWS_WITH(fixture.unlabelled("new.csv", fitted),
                    doctest::Contains("if `age_years` is meant"));
  fixture.write("new.csv", "age,mass_a,mass_b\n1,2500,3\n");
  fixture.unlabelled("new.csv", fitted);
  CHECK_MENTIONS(fixture.notes, "from the training mean in `mass_a` (1)");
}

TEST_CASE("tables: numbers that need scaling, and classes that the data lacks, get a note") {
  DataFixture fixture = DataFixture::classifier("1", plain_csv);
  fixture.write("t.csv", "mass,label\n4000,big\n4000,small\n");
  fixture.splits();
  CHECK_MENTIONS(fixture.notes, "`mass` holds numbers around 4000",
                 "2 classes, but the model scores 3");
}

}  // namespace
}  // namespace dagweft::testing
