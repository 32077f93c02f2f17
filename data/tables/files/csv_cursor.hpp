#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dagweft {

struct CsvCell {
  std::string_view written;  ///< Without the quotes around it.
  bool is_quoted = false;

  bool has_escapes() const { return is_quoted && written.find('"') != std::string_view::npos; }
  /// With each doubled quote made one.
  std::string text() const;
};

/// Splits delimited text into rows and cells. A quote opens a quoted cell only if it comes first in
/// the cell, ignoring spaces, and its closing quote ends the cell. Any other quote is plain text,
/// so that a stray one cannot swallow the rows after it.
class CsvCursor {
 public:
  /// The text ends with a line's end. `width` is the cells in a row, or 0 if that is not known.
  CsvCursor(std::string_view text, char separator, size_t width = 0)
      : text_(text), separator_(separator), width_(width) {}

  /// Takes no more than `most` cells of the row. False at the end, and at a quote that is never
  /// closed.
  bool next_row(std::vector<CsvCell>& cells, size_t most);
  /// The last row that was read, with its line end.
  std::string_view row() const { return text_.substr(row_start_, at_ - row_start_); }
  bool is_at_end() const { return at_ == text_.size(); }

  /// The bytes of the rows that are whole, whatever text may follow.
  size_t whole_rows() const;

 private:
  bool ends_cell(char letter) const {
    return letter == separator_ || letter == '\n' || letter == '\r';
  }
  size_t after_spaces(size_t at) const;
  size_t partner_of(size_t quote) const;
  bool encloses_cell(size_t quote, size_t partner) const;

  std::string_view text_;
  char separator_;
  size_t width_;
  size_t row_start_ = 0;
  size_t at_ = 0;
};

}  // namespace dagweft
