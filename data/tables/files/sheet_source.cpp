// A workbook's sheet is turned into CSV, so that one reader finds titles, headers and totals.

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/files/csv_cursor.hpp>
#include <dagweft/data/tables/files/csv_layout.hpp>
#include <dagweft/data/tables/files/row_source.hpp>
#include <dagweft/data/tables/setting_error.hpp>
#include <dagweft/data/tables/workbooks/workbook.hpp>

namespace dagweft {
namespace {

std::string listed_sheets(const std::vector<Sheet>& sheets) {
  std::vector<std::string_view> names;
  names.reserve(sheets.size());
  for (const Sheet& sheet : sheets) names.emplace_back(sheet.name());
  return quoted_list(names, "or");
}

/// The most of those names that one of its first rows holds.
int64_t names_in_a_row(Sheet& sheet, const NameIndex& names) {
  const std::string head = sheet.to_csv(rows_searched);
  CsvCursor cursor(head, ',');
  int64_t most = 0;
  for (std::vector<CsvCell> cells; cursor.next_row(cells, max_table_columns);) {
    const auto is_named = [&](const CsvCell& cell) { return !names.find(cell.text()).empty(); };
    most = std::max<int64_t>(most, std::ranges::count_if(cells, is_named));
  }
  return most;
}

/// The only sheet that could be the table. The one with most of the columns would be a guess: a
/// sheet of rows to predict lacks the target, and yet may be the one that is meant.
Sheet* only_fitting_sheet(std::vector<Sheet>& sheets, const std::vector<std::string>& columns) {
  if (sheets.size() == 1) return sheets.data();
  const NameIndex names(columns);
  std::vector<int64_t> counts;
  counts.reserve(sheets.size());
  for (Sheet& sheet : sheets) counts.push_back(names_in_a_row(sheet, names));
  const auto best = std::ranges::max_element(counts);
  const auto rivals =
      std::ranges::count_if(counts, [&](int64_t count) { return 2 * count >= *best; });
  return rivals == 1 ? &sheets[best - counts.begin()] : nullptr;
}

std::vector<Sheet> visible_sheets(WorkbookFile& file) {
  std::vector<Sheet> sheets =
      read_sheets(file, [](const std::string&, bool is_hidden) { return !is_hidden; });
  std::erase_if(sheets, [](const Sheet& sheet) { return sheet.is_empty(); });
  if (sheets.empty()) throw Error(file.name() + " has no sheet with cells");
  return sheets;
}

Sheet named_sheet(WorkbookFile& file, const Json& setting, const TableOptions& options) {
  // `--set data.table.sheet=2024` gives a number.
  const std::string name = setting.is_text() ? setting.text() : to_string(setting);
  std::vector<Sheet> sheets = read_sheets(
      file, [&](const std::string& each, bool) { return loose_key(each) == loose_key(name); });
  if (const auto exact = std::ranges::find(sheets, name, &Sheet::name); exact != sheets.end())
    return std::move(*exact);
  if (sheets.size() == 1) return std::move(sheets[0]);
  // A run keeps the setting, and a later workbook of one sheet need not follow it.
  sheets = visible_sheets(file);
  if (sheets.size() > 1) {
    throw TableSettingError(fmt::format("{} has no sheet `{}`", file.name(), name), setting.span,
                            "set `data.table.sheet` to " + listed_sheets(sheets));
  }
  options.note(fmt::format("{} has no sheet `{}`, so its only one, `{}`, is read", file.name(),
                           name, sheets[0].name()));
  return std::move(sheets[0]);
}

Sheet chosen_sheet(WorkbookFile& file, const TableOptions& options) {
  if (const Json& setting = options.format["sheet"]; !setting.is_null())
    return named_sheet(file, setting, options);
  std::vector<Sheet> sheets = visible_sheets(file);
  Sheet* const sheet = only_fitting_sheet(sheets, options.columns);
  if (!sheet) {
    throw TableSettingError(
        fmt::format("{} has several sheets that could be the table", file.name()), {},
        "set `data.table.sheet` to " + listed_sheets(sheets));
  }
  if (sheets.size() > 1) {
    options.note(fmt::format("{}: read the sheet `{}`, as no other has the columns", file.name(),
                             sheet->name()));
  }
  return std::move(*sheet);
}

}  // namespace

std::unique_ptr<RowSource> open_workbook(const std::filesystem::path& path,
                                         const TableOptions& options) {
  WorkbookFile file(path, map_file(path));
  return open_sheet_text(path, chosen_sheet(file, options).to_csv(), options);
}

}  // namespace dagweft
