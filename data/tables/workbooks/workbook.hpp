#pragma once

#include <filesystem>

#include <dagweft/data/tables/workbooks/sheet.hpp>

namespace dagweft {

/// Whether its name or its first bytes say so. Many programs give the name `.xls` to delimited
/// text, and that is no workbook.
bool is_workbook(const std::filesystem::path& path);

/// The sheets that the filter wants, of an `.xlsx`, `.xls` or `.ods` file. They refer to `file`.
std::vector<Sheet> read_sheets(WorkbookFile& file, const SheetFilter& is_wanted);

}  // namespace dagweft
