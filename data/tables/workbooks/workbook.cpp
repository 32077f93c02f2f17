#include <dagweft/data/tables/workbooks/workbook.hpp>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/workbooks/compound_file.hpp>
#include <dagweft/data/tables/workbooks/xml_package.hpp>

namespace dagweft {
namespace {

constexpr std::string_view zip_magic = "PK\3\4";

/// Web sites export HTML tables and Excel 2003's XML under a workbook's name.
bool is_markup(std::string_view bytes) {
  strip_prefix(bytes, {"\xef\xbb\xbf"});
  return trimmed(bytes.substr(0, 256)).starts_with('<');
}

}  // namespace

bool is_workbook(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return false;
  const Bytes bytes = map_file(path);
  const std::string extension = format_extension(path);
  if (bytes.view.starts_with(zip_magic)) return extension != ".zip";
  return bytes.view.starts_with(compound_file_magic) ||
         is_any_of(extension, {".xlsx", ".xlsm", ".ods"}) ||
         (extension == ".xls" && is_markup(bytes.view));
}

std::vector<Sheet> read_sheets(WorkbookFile& file, const SheetFilter& is_wanted) {
  const std::string_view bytes = file.bytes().view;
  if (bytes.starts_with(compound_file_magic)) return read_xls(file, is_wanted);
  if (is_markup(bytes)) {
    throw Error(fmt::format("{} holds HTML or XML, and is no workbook", file.name()), {},
                "open it in a spreadsheet, and save it as .xlsx or CSV");
  }
  XmlPackage package(file);
  if (package.has("_rels/.rels")) return read_xlsx(package, is_wanted);
  if (package.has("META-INF/manifest.xml")) return read_ods(package, is_wanted);
  throw Error(fmt::format("{} is an archive, and no workbook", file.name()), {}, "unpack it");
}

}  // namespace dagweft
