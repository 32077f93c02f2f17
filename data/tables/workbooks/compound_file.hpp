#pragma once

#include <optional>

#include <dagweft/data/tables/workbooks/sheet.hpp>

namespace dagweft {

inline constexpr std::string_view compound_file_magic = "\xd0\xcf\x11\xe0";

/// Microsoft's Compound File Binary format: a small FAT file system within a file. It holds an
/// `.xls` workbook, or an encrypted `.xlsx` one.
class CompoundFile {
 public:
  explicit CompoundFile(const WorkbookFile& file);

  /// The stream of that name in the root folder, if there is one. The name is in lower case.
  std::optional<std::string> stream(std::string_view name) const;

 private:
  std::string_view part(std::string_view bytes, uint64_t start, uint64_t size) const;
  uint64_t number(std::string_view bytes, uint64_t start, uint64_t size = 4) const;
  std::string chain(std::string_view sectors, uint64_t sector_size, std::string_view table,
                    uint64_t first) const;
  std::string chain(uint64_t first) const { return chain(sectors_, sector_size_, table_, first); }
  std::string contents(std::string_view entry) const;

  const WorkbookFile& file_;
  std::string_view header_;
  uint64_t sector_size_;
  std::string_view sectors_;
  std::string table_;  ///< For each sector, the number of the one that follows it.
  std::string directory_;
};

}  // namespace dagweft
