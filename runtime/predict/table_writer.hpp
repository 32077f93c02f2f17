#pragma once

#include <iosfwd>

#include <dagweft/runtime/predict/predicted_table.hpp>

namespace dagweft {

/// Takes a table of predictions: its headings, and then each row cell by cell.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  virtual void start(const std::vector<std::string>& headings) = 0;
  virtual void add_number(double value) = 0;
  virtual void add_integer(int64_t value) = 0;
  virtual void add_text(std::string_view text) = 0;
  virtual void add_label(int64_t label, const std::vector<std::string>& classes) = 0;
  virtual void add_empty() = 0;
  virtual void end_row() = 0;
};

class CsvWriter final : public TableWriter {
 public:
  explicit CsvWriter(std::ostream& out) : out_(out) {}

  void start(const std::vector<std::string>& headings) override;
  void add_number(double value) override;
  void add_integer(int64_t value) override;
  void add_text(std::string_view text) override;
  void add_label(int64_t label, const std::vector<std::string>& classes) override;
  void add_empty() override { line_ += ','; }
  void end_row() override;

 private:
  std::ostream& out_;
  std::string line_;  ///< With a comma before each cell.
};

/// Keeps the cells in memory.
class ColumnWriter final : public TableWriter {
 public:
  void start(const std::vector<std::string>& headings) override;
  void add_number(double value) override;
  void add_integer(int64_t value) override;
  void add_text(std::string_view text) override;
  void add_label(int64_t label, const std::vector<std::string>& classes) override;
  void add_empty() override;
  void end_row() override { next_ = 0; }

  PredictedTable take() { return std::move(table_); }

 private:
  PredictedColumn& next_column(PredictedColumn::Kind kind);

  PredictedTable table_;
  size_t next_ = 0;
};

/// Appends a comma and the number, with the digits of a float unless it has more.
void append_csv_number(std::string& line, double exact);

/// The text as a cell of CSV, quoted if need be. What a spreadsheet would run as a formula gets a
/// leading apostrophe, which makes it text there.
std::string csv_cell(std::string_view text);

}  // namespace dagweft
