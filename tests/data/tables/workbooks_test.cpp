// The files that are read here come from tests/data/files/make_workbooks.py.

#include <doctest/doctest.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/data/tables/workbooks/number_format.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/tables/two_files.hpp>
#include <dagweft/tests/zip.hpp>

namespace dagweft::testing {
namespace {

/// The table as a line for each row, with bars between its cells; or else why it is refused.
std::string sheet_of(const std::filesystem::path& file, const Json& sheet = {},
                     std::vector<std::string> columns = {}) try {
  const DataTable table = read_table(file, {.columns = std::move(columns),
                                            .all_columns = true,
                                            .format = Object{{"sheet", sheet}},
                                            .threads = 1});
  std::string text = fmt::format("{}", fmt::join(table.header, "|"));
  for (int64_t row = 0; row < table.rows(); ++row) {
    text += fmt::format("\n{}", table.row_numbers[row]);
    for (const TableColumn& column : table.columns) text += "|" + column.text_at(row);
  }
  return text;
} catch (const Error& error) {
  return error.what();
}

std::string sheet_in(std::string_view bytes, std::string_view name = "book.xlsx") {
  const Scratch folder;
  write_file(folder / name, bytes);
  return sheet_of(folder / name);
}

/// Its sheet's id and the name of its part have nothing to do with each other.
std::string xlsx_of(const std::string& rows, const std::string& prolog = "") {
  const auto relation = [](std::string_view type, std::string_view target) {
    return fmt::format(R"(<R><Relationship Id="a" Type="t/{}" Target="{}"/></R>)", type, target);
  };
  return zip_of({{"_rels/.rels", relation("officeDocument", "xl/book.xml")},
                 {"xl/_rels/book.xml.rels", relation("worksheet", "/xl/Other.xml")},
                 {"xl/book.xml", R"(<x:w><x:sheet name="s" sheetId="7" r:id="a"/></x:w>)"},
                 {"xl/other.xml", prolog + "<sheetData>" + rows + "</sheetData>"}});
}

std::string ods_of(const std::string& rows) {
  return zip_of({{"META-INF/manifest.xml", "<m/>"},
                 {"content.xml", R"(<t:table t:name="s">)" + rows + "</t:table>"}});
}

/// A row of cells that do not give their places. Those that start with a quote are text.
std::string xlsx_row(const std::vector<std::string_view>& cells) {
  std::string row = "<row>";
  for (const std::string_view cell : cells) {
    row += cell.starts_with('\'')
               ? fmt::format(R"(<c t="inlineStr"><is><t>{}</t></is></c>)", cell.substr(1))
               : fmt::format("<c><v>{}</v></c>", cell);
  }
  return row + "</row>";
}

constexpr std::array calculated_books = {"calculated.xlsx", "calculated.xls", "calculated.ods"};

TEST_CASE("workbooks: each kind of cell, in each format and either system of dates") {
  for (const std::string file : {"calculated.xlsx", "calculated.xls", "calculated.ods",
                                 "uncomputed.xlsx", "1904.xlsx", "1904.xls"}) {
    CAPTURE(file);
    CHECK(sheet_of(data_file(file), {}, {"day"}) ==
          "day|moment|clock|elapsed|amount|share|id|flag|words\n"
          "2|2024-01-31|2024-02-29 23:59:59|13:30:00|36:15:00|1.234|12.5%|123456789012345|TRUE|"
          "a \"b\",  c\n"
          "3|1999-12-01|2024-03-01|00:00:05|00:01:00|-12.5|100%|-7|FALSE|Zürich 東京\n😀");
  }
  const auto times = [](std::string_view text) {
    return fmt::format("{}", fmt::join(std::vector(9000, text), ""));
  };
  CHECK(sheet_of(data_file("1904.xls"), "long") ==
        fmt::format("text\n2|{}\n3|{}\n4|end", times("é"), times("東")));
}

TEST_CASE("workbooks: a number's format says what it is") {
  const auto shown = [](double value, std::string_view code) {
    CellStyles styles;
    styles.define_format(164, code);
    styles.add_style(164);
    return styles.field(value, 0);
  };
  for (const char* code :
       {"General", "0.00E+00", "[$USD] #,##0", "0.0 days", "0\\m", "_-* 0_)", "@"})
    CHECK(shown(45322, code) == "45322");
  for (const char* code : {"[$-409]mmmm", "YYYY\"年\"", "d-mmm;@", "[Magenta]dd"})
    CHECK(shown(45322, code) == "2024-01-31");
  CHECK(shown(1, "yyyy-mm-dd") == "1900-01-01");
  CHECK(shown(61, "yyyy-mm-dd") == "1900-03-01");
  CHECK(shown(-1, "yyyy-mm-dd") == "1899-12-29");
  CHECK(shown(45322.9999999999, "yyyy-mm-dd hh:mm") == "2024-02-01");
  CHECK(shown(45322.5, "hh:mm") == "2024-01-31 12:00:00");
  CHECK(shown(90.25 / 86400, "mm:ss.00") == "00:01:30.250");
  CHECK(shown(1234, "00000") == "01234");
  CHECK(shown(0.1 + 0.2, "General") == "0.3");
  CHECK(shown(0.01234, "0%") == "1.2340%");
  CHECK(shown(12, "0\"%\"") == "12");
}

TEST_CASE("workbooks: a formula is its result, and is refused if the file has none") {
  for (const std::string file : calculated_books) {
    CAPTURE(file);
    CHECK(sheet_of(data_file(file), "formulas") ==
          "twice|joined|failed|test|next\n2|6|ab|#N/A|TRUE|2024-02-01\n3|0||#N/A|FALSE|2024-02-02");
  }
  for (const char* file : {"uncomputed.xlsx", "1904.xlsx", "1904.xls"}) {
    CHECK_MENTIONS(sheet_of(data_file(file), "formulas"), "row 2", "has a formula whose result");
  }
  TwoFiles files("a,y\n1,1\n", 1, R"("inputs": {"x": {"column": "a"}})");
  CHECK(files.later(xlsx_of(xlsx_row({"'a", "'unused"}) +
                            "<row><c><v>4</v></c><c><f>A2</f><v/></c></row>")) == Numbers{4});
}

TEST_CASE("workbooks: titles, gaps, totals, merged cells, rich text and comments") {
  for (const std::string file : calculated_books) {
    CAPTURE(file);
    CHECK(sheet_of(data_file(file), "report") ==
          "city|sold|kept\n4|New York|5|5\n5|New York|7|7\n6|Oslo|9|9\n7|Oslo|9|9");
  }
  CHECK(sheet_in(xlsx_of(xlsx_row({"'a"}) + R"(<row><c t="inlineStr"><is><t>x_x0009_y_x</t>)"
                                            "<rPh><t>guide</t></rPh></is></c></row>")) ==
        "a\n2|x\ty_x");
  CHECK(
      sheet_in(ods_of(
          R"(<table-row><table-cell><p>a</p></table-cell><table-cell><p>b</p></table-cell></table-row>
      <table-row number-rows-repeated="2"><table-cell number-columns-repeated="2"><p>x</p></table-cell></table-row>
      <table-row number-rows-repeated="1048573"><table-cell number-columns-repeated="16384"/></table-row>)")) ==
      "a|b\n2|x|x\n3|x|x");
}

TEST_CASE("workbooks: the sheet is named, or is the only visible one with the columns") {
  for (const std::string name : calculated_books) {
    CAPTURE(name);
    const std::filesystem::path file = data_file(name);
    CHECK(sheet_of(file, {}, {"city", "sold"}) == sheet_of(file, "Report"));
    CHECK(sheet_of(file, "hidden") == "city|sold\n2|Rome|1");
    CHECK_MENTIONS(sheet_of(file, {}, {"city", "sold", "day"}), "several sheets",
                   "`data.table.sheet` to `Sheet`, `formulas` or `report`");
    CHECK_MENTIONS(sheet_of(file, 2024), "has no sheet `2024`", "`report`");
  }
}

TEST_CASE("workbooks: a model of one predicts from CSV, and the reverse") {
  const std::string book =
      xlsx_of(xlsx_row({"'a", "'y"}) + xlsx_row({"1.234", "1"}) + xlsx_row({"2.125", "'2"}));
  CHECK(are_near(TwoFiles(book, 1).later("a;y\n1,5;1\n"), {1.5}));
  // In a CSV file, this setting would make them thousands.
  TwoFiles german("a;y\n1.000;1\n2.500;2\n", 1,
                  R"("table": {"decimal": ",", "separator": ";", "sheet": "other"})");
  CHECK(are_near(german.later(book), {1.234, 2.125}));
  CHECK_MENTIONS(german.fixture.notes, "no sheet `other`, so its only one, `s`, is read");
}

TEST_CASE("workbooks: what cannot be read is refused with its cause") {
  CHECK_MENTIONS(sheet_of(data_file("encrypted.xlsx")), "is encrypted");
  CHECK_MENTIONS(sheet_in("<html><table>", "book.xls"), "holds HTML or XML");
  CHECK(sheet_in("a\tb\n1\t2\n", "book.xls") == "a|b\n2|1|2");
  CHECK_MENTIONS(sheet_in(zip_of({{"a.csv", "a\n1\n"}})), "is an archive");
  CHECK_MENTIONS(sheet_in(xlsx_of("")), "no sheet with cells");
  for (const std::string& damaged :
       {std::string(), xlsx_of("<row>"), xlsx_of(xlsx_row({"1x"})),
        xlsx_of(R"(<c r="A1" t="s"><v>0</v></c>)"), xlsx_of(R"(<c r="ZZZ1"><v>0</v></c>)"),
        xlsx_of("", R"(<!DOCTYPE d [<!ENTITY e "e">]>)")}) {
    CHECK_MENTIONS(sheet_in(damaged), "is damaged");
  }
  for (const char* file : calculated_books) {
    const std::string_view::size_type half = file_size(data_file(file)) / 2;
    CHECK_MENTIONS(sheet_in(map_file(data_file(file)).view.substr(0, half)), "is damaged");
  }
}

TEST_CASE("workbooks: a far cell is cheap, and a sheet that expands without bound is refused") {
  const std::string far = R"(<row><c r="XFD1048576"><v>1</v></c></row>)";
  CHECK(sheet_in(xlsx_of(xlsx_row({"'a", "'b"}) + xlsx_row({"1", "2"}) + far)) ==
        "a|b|\n2|1|2\n1048576||");
  CHECK_MENTIONS(sheet_in(ods_of(fmt::format(
                     R"(<table-row number-rows-repeated="1000000"><table-cell )"
                     R"(number-columns-repeated="16000"><p>{}</p></table-cell></table-row>)",
                     std::string(1000, 'x')))),
                 "unpacks past the limit of 500 times its size");
  std::string bomb = xlsx_of("");
  bomb.replace(bomb.rfind("PK\1\2") + 24, 4, "\xf0\xff\xff\x7f");
  CHECK_MENTIONS(sheet_in(bomb), "unpacks past the limit");
}

}  // namespace
}  // namespace dagweft::testing
