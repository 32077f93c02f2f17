// A workbook, to the rows of each sheet. Hardly any change to a ZIP archive passes its checksums,
// so an input that is no `.xls` file holds the names and contents of parts, with a zero after each.

#include <sstream>

#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/data/tables/workbooks/compound_file.hpp>
#include <dagweft/data/tables/workbooks/workbook.hpp>
#include <dagweft/fuzz/support/harness.hpp>
#include <dagweft/tests/zip.hpp>

namespace {

std::string archive_of(std::string_view input) {
  std::istringstream stream{std::string(input)};
  std::vector<std::pair<std::string, std::string>> parts;
  for (std::string name, text; getline(stream, name, '\0') && getline(stream, text, '\0');)
    parts.emplace_back(name, text);
  return dagweft::testing::zip_of(parts);
}

}  // namespace

void dagweft::fuzz::try_input(std::string_view input) {
  const std::string bytes =
      input.starts_with(compound_file_magic) ? std::string(input) : archive_of(input);
  const std::filesystem::path path = scratch_file("book.xlsx", bytes);
  WorkbookFile file(path, {bytes});
  for (const Sheet& sheet : read_sheets(file, [](const std::string&, bool) { return true; })) {
    despite_refusal([&] {
      read_table(path,
                 {.all_columns = true, .format = Object{{"sheet", sheet.name()}}, .threads = 1});
    });
  }
}
