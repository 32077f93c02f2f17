// A column's format is decided once, from its own cells, and settles what later files leave open.

#include <doctest/doctest.h>

#include <fmt/format.h>

#include <dagweft/tests/data/tables/two_files.hpp>

namespace dagweft::testing {
namespace {

/// The first of each date's seven values, as a whole year.
Numbers years_in(const Numbers& dates) {
  Numbers years;
  for (size_t at = 0; at < dates.size(); at += 7) years.push_back(std::floor(2000.01 + dates[at]));
  return years;
}

TEST_CASE("numbers: one column never makes another's mark that of thousands") {
  CHECK_MENTIONS(TwoFiles("lat,price,y\n52.520,\"3,50\",1\n", 2).refusal(), "row 2, column `lat`",
                 "`52.520` is ambiguous", "decimal");
  CHECK_MENTIONS(TwoFiles("lat;price;y\n52.520;3,50;1\n", 2).refusal(), "`52.520` is ambiguous");
  CHECK_MENTIONS(TwoFiles("a,b,y\n\"2,500\",1.25,1\n", 2).refusal(), "`2,500` is ambiguous");
  CHECK(TwoFiles("lat;price;y\n52.500;3,50;1\n", 2, R"("table": {"decimal": "."})").trained_on() ==
        Numbers{52.5, 3.5});
  CHECK(TwoFiles("a,list,y\n5.625,\"1,1\",1\n", 1, R"("inputs": {"x": {"exclude": "list"}})")
            .trained_on() == Numbers{5.625});
  CHECK(TwoFiles("a;b;y\n5,625;1,5;1\n", 2).trained_on() == Numbers{5.625, 1.5});
  CHECK(TwoFiles("a,y\n\"1,200\",1\n950,1\n300,1\n", 1).trained_on() == Numbers{1200, 950, 300});
  CHECK(TwoFiles("a,y\n\"$1,200\",1\n", 1).trained_on() == Numbers{1200});
}

TEST_CASE("numbers: a cell anywhere in the column shows its mark") {
  std::string table = "a;y\n";
  for (int row = 0; row < 100'000; ++row) table += "1.500;1\n";
  const Numbers values = TwoFiles(table + "2,5;1\n", 1).trained_on();
  CHECK(Numbers{values.front(), values.back()} == Numbers{1500, 2.5});
  CHECK_MENTIONS(TwoFiles("a;y\n1,5;1\n2,5;1\n3.5;1\n", 1).refusal(), "row 4",
                 "`3.5` is not a number");
}

TEST_CASE("numbers: a later file follows the stored mark, unless it shows another") {
  TwoFiles german("a;y\n1.100,50;1\n0,25;2\n", 1);
  CHECK(german.later("a\n2.500\n") == Numbers{2500});
  CHECK(german.later("a;b\n2.500;x\n2,500;x\n") == Numbers{2500, 2.5});
  CHECK(german.later("a\n2.500\n0.5\n") == Numbers{2.5, 0.5});
  CHECK_MENTIONS(german.refusal_of("a,b\n2.500,x\n"), "`2.500` is ambiguous");

  TwoFiles plain("a,b,y\n0.25,1.5,1\n9000.5,2,2\n", 2);
  CHECK(plain.later("a,b\n2.500,1\n") == Numbers{2.5, 1});
  CHECK(plain.later("a;b\n2,500;1,5\n") == Numbers{2.5, 1.5});
  CHECK_MENTIONS(plain.refusal_of("a;b\n2.500;1,5\n"), "ambiguous");

  TwoFiles mixed("a,b,y\n\"1.100,50\",0.5,1\n\"0,25\",1.5,2\n", 2);
  CHECK(mixed.later("a,b\n2.500,0.5\n") == Numbers{2500, 0.5});
  CHECK(mixed.later("a,b\n\"2,5\",1.500\n") == Numbers{2.5, 1.5});

  TwoFiles counts("a,y\n1,1\n4000,2\n", 1);
  CHECK(counts.later("a\n\"2,500\"\n") == Numbers{2500});
  CHECK_MENTIONS(counts.refusal_of("a\n2.500\n"), "ambiguous");
}

TEST_CASE("numbers: all parts of a long file are read with one mark") {
  TwoFiles files("a,y\n0.25,1\n9000.5,2\n", 1);
  std::string table = "a\tb\n1,5\t\n";
  for (int row = 0; row < 5'500'000; ++row) table += "2,500\t\n";
  files.fixture.write("long", table);
  int parts = 0;
  stream_dataset({files.fixture.network, false}, {"long", files.fixture.folder / ""},
                 files.fixture.splits().fitted, [&](const Dataset& part) {
                   float last = 0;
                   part.read("x", Sizes{part.size() - 1}, &last);
                   CHECK(last == 2.5);
                   ++parts;
                 });
  CHECK(parts > 1);
}

TEST_CASE("numbers: a column has one unit, which a later file must keep") {
  CHECK_MENTIONS(TwoFiles("a,y\n12%,1\n12,2\n", 1).refusal(), "row 3", "`12` is not in `%`");
  CHECK_MENTIONS(TwoFiles("a,y\n$100,1\n¥100,2\n", 1).refusal(), "row 3", "`¥100` is not in `$`");
  TwoFiles shares("a,y\n25%,1\n0,2\n75%,2\n", 1);
  CHECK(shares.trained_on() == Numbers{0.25, 0, 0.75});
  CHECK(shares.later("a\n0.5\n") == Numbers{0.5});
  CHECK_MENTIONS(shares.refusal_of("a\n50\n"), "training had numbers in `%`");
  CHECK_MENTIONS(TwoFiles("a,y\n25,1\n75,2\n", 1).refusal_of("a\n50%\n"), "plain numbers");
  TwoFiles dollars("a,y\n$5,1\n7,2\n", 1);
  CHECK(dollars.later("a\n6\n") == Numbers{6});
  CHECK_MENTIONS(dollars.refusal_of("a\n6 €\n"), "numbers in `€`", "numbers in `$`");
}

TEST_CASE("dates: the setting is obeyed, whatever the mark") {
  const Numbers second_of_january = TwoFiles("a,y\n2024-01-02,1\n", 7).trained_on();
  for (const std::string date : {"01.02.2024", "01/02/2024", "01-02-24"}) {
    CHECK(
        TwoFiles("a,y\n" + date + ",1\n", 7, R"("table": {"dates": "month_first"})").trained_on() ==
        second_of_january);
  }
  CHECK(TwoFiles("a,y\n24/01/02,1\n", 7, R"("table": {"dates": "year_first"})").trained_on() ==
        second_of_january);
  CHECK_MENTIONS(
      TwoFiles("a,y\n01.02.2024,1\n13.02.2024,1\n", 7, R"("table": {"dates": "month_first"})")
          .refusal(),
      "row 3", "not a date in the order `month_first`");
}

TEST_CASE("dates: each column has its own order, which later files follow if they leave it open") {
  TwoFiles files("a,b,y\n13/01/2024,01/13/2024,1\n", 14);
  CHECK(files.later("a,b\n02/01/2024,01/02/2024\n") == files.later("a,b\n2024-01-02,2.1.2024\n"));
  CHECK(files.later("a,b\n01/14/2024,14/01/2024\n") == files.later("a,b\n2024-01-14,2024-01-14\n"));
  CHECK_MENTIONS(files.refusal_of("a;b\n02/01/2024;01/02/2024\n"), "ambiguous");
  CHECK_MENTIONS(TwoFiles("a,b,y\n13/01/2024,01/02/2024,1\n", 14).refusal(), "column `b`",
                 "ambiguous");
}

TEST_CASE("dates: a short year is of the century that training saw") {
  TwoFiles born("a,y\n1940-05-01,1\n2004-05-01,2\n", 7);
  CHECK(years_in(born.later("a\n3/25/60\n3/25/03\n3/25/10\n")) == Numbers{1960, 2003, 2010});
  CHECK_MENTIONS(born.refusal_of("a\n3/25/22\n"), "ambiguous in its century");
  for (const std::string date : {"24/01/15", "24-01-15", "24.01.15"}) {
    CHECK_MENTIONS(born.refusal_of("a\n" + date + "\n"), "the day or the year may come first");
    CHECK_MENTIONS(TwoFiles("a,y\n" + date + ",1\n", 7).refusal(), "year_first");
  }
  TwoFiles short_years("a,y\n3/25/40,1\n3/25/60,1\n3/25/85,1\n3/25/04,1\n", 7);
  CHECK(years_in(short_years.trained_on()) == Numbers{1940, 1960, 1985, 2004});
  CHECK_MENTIONS(short_years.refusal_of("a\n2085-03-25\n"), "another century");
}

TEST_CASE("times: a later file has the parts of training, or is a time of day") {
  CHECK(TwoFiles("a,y\n14:30,1\n", 1).later("a\n06:15:00\n") == Numbers{6.25});
  CHECK_MENTIONS(TwoFiles("a,y\n59:30,1\n", 1).refusal_of("a\n0:59:30\n"), "had 2 parts");
  CHECK_MENTIONS(TwoFiles("a,y\n1:02:03,1\n", 1).refusal_of("a\n59:30\n"), "had 3 parts");
}

TEST_CASE("scaling: values that differ only by rounding are one constant") {
  TwoFiles files("a,y\n0.3,1\n0.30000000000000004,2\n", 1,
                 R"("inputs": {"x": {"standardize": true}})");
  CHECK(are_near(files.later("a\n0.3000001\n"), {0}));
  DataFixture arrays = DataFixture::regressor(
      "1", "1", R"("train": {"x": "x.npy", "y": "x.npy"}, "inputs": {"x": {"standardize": true}})");
  arrays.write("x.npy", Array({2, 1}, {0.3F, std::nextafter(0.3F, 1.0F)}));
  CHECK(arrays.splits().fitted["x"].scaling.deviation == Numbers{1});
}

TEST_CASE("scaling: large numbers that span little keep their detail, however they are scaled") {
  const std::string table = "a,b,y\n1700000001,1700000011,1\n1700000003,1700000013,2\n";
  CHECK(TwoFiles(table, 2, R"("inputs": {"x": {"mean": 1700000000, "std": 2}})").trained_on() ==
        Numbers{0.5, 5.5, 1.5, 6.5});
  DataFixture wide = DataFixture::regressor(
      "1, 2", "1", R"("train": "t.csv", "inputs": {"x": {"standardize": true}})");
  wide.write("t.csv", table);
  CHECK(are_near(wide.values(wide.splits().train, "x", 2), {-1, -1, 1, 1}));
}

}  // namespace
}  // namespace dagweft::testing
