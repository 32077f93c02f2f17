#pragma once

#include <map>

#include <dagweft/data/tables/workbooks/sheet.hpp>

// Excel stores a date, a time and a percentage as a plain number, and only its format tells which.

namespace dagweft {

struct NumberFormat {
  enum class Kind { plain, percent, date, time, duration };

  Kind kind = Kind::plain;
  int digits = 0;  ///< Zeros fill a whole number to this many, as in a postal code.
};

/// `counts_from_1904` is for workbooks from old Macs, whose day 0 is not that of Windows.
CsvField number_field(double value, NumberFormat format = {}, bool counts_from_1904 = false);

/// The formats of an Excel workbook's cells.
class CellStyles {
 public:
  /// `code` is such as `yyyy-mm-dd` or `0.00;[Red]-0.00`.
  void define_format(int64_t id, std::string_view code);
  /// Styles are numbered in the order in which they are added.
  void add_style(int64_t format_id) { format_ids_.push_back(format_id); }
  void count_from_1904(bool does) { counts_from_1904_ = does; }

  CsvField field(double value, size_t style) const;

 private:
  std::map<int64_t, NumberFormat> defined_;
  std::vector<int64_t> format_ids_;
  bool counts_from_1904_ = false;
};

}  // namespace dagweft
