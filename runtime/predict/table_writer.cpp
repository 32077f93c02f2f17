#include <dagweft/runtime/predict/table_writer.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

bool is_plain_number(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  double value = 0;
  const char* const end = text.data() + text.size();
  return text.find_first_of("0123456789.") == 0 &&
         std::from_chars(text.begin(), end, value).ptr == end;
}

template <class Number>
void append_number(std::string& line, Number value) {
  fmt::format_to(std::back_inserter(line), ",{}", value);
}

}  // namespace

void append_csv_number(std::string& line, double exact) {
  const auto rounded = static_cast<float>(exact);
  // The shortest text of a large float leaves out digits, which matter where doubles are needed.
  if ((exact == rounded && std::abs(exact) < 0x1p24) || !std::isfinite(exact)) {
    return append_number(line, rounded);
  }
  fmt::format_to(std::back_inserter(line), ",{:.15g}", exact);
}

std::string csv_cell(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  const bool is_formula = start != std::string_view::npos && text.find_first_of("=+-@") == start &&
                          !is_plain_number(text.substr(start));
  std::string cell = is_formula ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  // A spreadsheet may take a semicolon or a tab for the separator, and so start a cell there.
  return text.find_first_of(",;\t\"\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

void CsvWriter::start(const std::vector<std::string>& headings) {
  for (const std::string& heading : headings) add_text(heading);
  end_row();
}

void CsvWriter::add_number(double value) { append_csv_number(line_, value); }
void CsvWriter::add_integer(int64_t value) { append_number(line_, value); }
void CsvWriter::add_text(std::string_view text) { (line_ += ',') += csv_cell(text); }

void CsvWriter::add_label(int64_t label, const std::vector<std::string>& classes) {
  add_text(classes[label]);
}

void CsvWriter::end_row() {
  out_ << std::string_view(line_).substr(1) << '\n';
  line_.clear();
}

void ColumnWriter::start(const std::vector<std::string>& headings) {
  table_.columns.reserve(headings.size());
  for (const std::string& heading : headings) table_.columns.push_back({heading});
}

PredictedColumn& ColumnWriter::next_column(PredictedColumn::Kind kind) {
  PredictedColumn& column = table_.columns.at(next_++);
  column.kind = kind;
  return column;
}

void ColumnWriter::add_number(double value) {
  next_column(PredictedColumn::Kind::number).values.push_back(value);
}

void ColumnWriter::add_integer(int64_t value) {
  next_column(PredictedColumn::Kind::integer).values.push_back(static_cast<double>(value));
}

void ColumnWriter::add_text(std::string_view text) {
  PredictedColumn& column = next_column(PredictedColumn::Kind::text);
  if (column.texts.empty() || column.texts.back() != text) column.texts.emplace_back(text);
  column.values.push_back(static_cast<double>(column.texts.size() - 1));
}

void ColumnWriter::add_label(int64_t label, const std::vector<std::string>& classes) {
  PredictedColumn& column = next_column(PredictedColumn::Kind::label);
  if (column.texts.empty()) column.texts = classes;
  column.values.push_back(static_cast<double>(label));
}

void ColumnWriter::add_empty() { table_.columns.at(next_++).values.push_back(NAN); }

std::string_view PredictedColumn::text_at(int64_t row) const {
  if (std::isnan(values.at(row))) return {};
  return texts.at(static_cast<size_t>(values[row]));
}

const PredictedColumn& PredictedTable::operator[](std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &PredictedColumn::name);
  if (found != columns.end()) return *found;
  std::vector<std::string_view> names;
  names.reserve(columns.size());
  for (const PredictedColumn& column : columns) names.emplace_back(column.name);
  throw Error(Code::usage, fmt::format("the predictions have no column `{}`", name), {},
              "they have " + quoted_list(names, "and"));
}

}  // namespace dagweft
