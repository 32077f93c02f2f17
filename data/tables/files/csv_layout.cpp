#include <dagweft/data/tables/files/csv_layout.hpp>

#include <algorithm>
#include <map>
#include <span>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/dates.hpp>
#include <dagweft/data/tables/files/csv_cursor.hpp>
#include <dagweft/data/tables/setting_error.hpp>

namespace dagweft {
namespace {

/// The rows that are searched for a header that a setting names, and for the usual width below it.
constexpr size_t rows_sampled = 1 << 17;

struct Record {
  std::vector<std::string_view> cells;  ///< Trimmed, and without their quotes.
  std::string_view text;                ///< With its line end.
  int64_t number;
};

using Records = std::vector<Record>;

Records split_records(std::string_view text, char separator, size_t most) {
  Records records;
  CsvCursor cursor(text, separator);
  std::vector<CsvCell> cells;
  for (int64_t number = 1; records.size() < most && cursor.next_row(cells, max_table_columns + 1);
       ++number) {
    if (is_filler_row(cursor.row(), separator)) continue;
    Record& record = records.emplace_back(Record{.text = cursor.row(), .number = number});
    for (const CsvCell& cell : cells) record.cells.push_back(trimmed(cell.written));
  }
  return records;
}

/// The commonest width of a row, and how many have it.
std::pair<size_t, size_t> usual_width(std::span<const Record> records) {
  std::map<size_t, size_t> counts;
  for (const Record& record : records) ++counts[record.cells.size()];
  std::pair<size_t, size_t> best;
  for (const auto& [width, count] : counts) {
    // Title lines have one cell, and may outnumber the rows of a short table, so a wider width wins
    // over them.
    if (count >= best.second || (best.first == 1 && count > 1)) best = {width, count};
  }
  return best;
}

/// The comma is last, since it also appears unquoted in numbers and text when another separator is
/// used.
constexpr std::string_view usual_separators = "\t;|,";

char find_separator(std::string_view head) {
  char best = ',';
  size_t best_count = 0;
  for (const char separator : usual_separators) {
    const Records records = split_records(head, separator, rows_searched);
    const auto [width, count] = usual_width(records);
    if (width < 2 || count <= best_count) continue;
    best = separator;
    best_count = count;
  }
  return best;
}

bool holds_value(std::string_view cell) { return any_number(cell) || written_date(cell); }

size_t filled_cells(const Record& record) {
  return record.cells.size() - std::ranges::count(record.cells, "");
}

std::optional<size_t> header_by_names(std::span<const Record> records,
                                      const std::vector<std::string>& names) {
  const NameIndex index(names);
  std::optional<size_t> best;
  std::pair<size_t, size_t> best_score;
  for (size_t row = 0; row < records.size(); ++row) {
    const size_t known = std::ranges::count_if(records[row].cells, [&](std::string_view cell) {
      return !index.find(std::string(cell)).empty();
    });
    const std::pair score(known, filled_cells(records[row]));
    // A title line above the header may equal a column's name, and so may a cell of data below it.
    const bool is_after_title = best && best_score.second == 1;
    if (known > best_score.first || (known > 0 && is_after_title && score > best_score)) {
      best = row;
      best_score = score;
    }
    if (best && std::ranges::any_of(records[row].cells, holds_value) && best_score.second > 1)
      break;
  }
  return best;
}

/// Such as `0,1,2,label` from pandas, or `country,2019,2020,2021`.
bool counts_upward(const Record& record) {
  int run = 0;
  for (size_t place = 1; place < record.cells.size() && run < 2; ++place) {
    const double before = plain_number(record.cells[place - 1]).value;
    const double value = plain_number(record.cells[place]).value;
    const bool starts_well = run > 0 || (before == 0 && place <= 2) || before > 1800;
    run = starts_well && value == before + 1 ? run + 1 : 0;
  }
  return run == 2;
}

/// The row that names the columns, or else the first row of data; and which of the two it is.
std::pair<size_t, bool> header_by_looks(std::span<const Record> records) {
  const size_t width = usual_width(records).first;
  std::optional<size_t> best;
  for (size_t row = 0; row < records.size(); ++row) {
    const Record& record = records[row];
    const bool is_full = record.cells.size() + 1 >= width &&
                         (width < 2 || filled_cells(record) > 1) &&
                         filled_cells(record) * 2 >= width;
    const size_t values = std::ranges::count_if(record.cells, holds_value);
    // Lines of metadata such as `Exported,2024-01-31` are narrower than the table.
    if (values > 0 && record.cells.size() >= width && (filled_cells(record) > 2 || width < 3)) {
      if (best) break;
      return {row, row + 1 < records.size() && counts_upward(record) &&
                       !counts_upward(records[row + 1])};
    }
    if (is_full && values == 0 && (!best || filled_cells(record) > filled_cells(records[*best])))
      best = row;
    if (best && filled_cells(records[*best]) + 1 >= width && records[*best].cells.size() == width &&
        width > 3)
      break;
  }
  return {best.value_or(0), true};
}

std::pair<size_t, bool> find_header(const std::string& name, const Records& records,
                                    const TableOptions& options) {
  const Json& given = options.format["header"];
  if (given == Json(0)) return {0, false};
  if (!given.is_null()) {
    const auto found = std::ranges::find(records, given.integer(), &Record::number);
    if (found != records.end()) return {found - records.begin(), true};
    throw Error(fmt::format("{} has no header in row {}", name, given.integer()), given.span);
  }
  const std::span searched(records.data(), std::min(records.size(), rows_searched));
  if (const auto named = header_by_names(searched, options.columns)) return {*named, true};
  return header_by_looks(searched);
}

std::vector<std::string> names_in(const Record& header, std::span<const Record> body) {
  std::vector<std::string> names;
  for (const std::string_view cell : header.cells) {
    std::string& name = names.emplace_back(cell);
    for (size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos;) name.erase(at++, 1);
  }
  // A final separator may be in the header alone, or in the rows alone.
  const size_t width = usual_width(body).first;
  if (width + 1 == names.size() && names.back().empty()) names.pop_back();
  const auto ends_empty = [](const Record& record) { return record.cells.back().empty(); };
  if (width == names.size() + 1 && std::ranges::all_of(body, ends_empty)) names.emplace_back();
  return names;
}

void account_for_titles(const std::string& name, std::span<const Record> titles,
                        const TableOptions& options) {
  if (titles.empty() || !options.format["header"].is_null()) return;
  for (const Record& title : titles) {
    if (title.cells.size() < 2 || !std::ranges::all_of(title.cells, holds_value)) continue;
    throw TableSettingError(
        fmt::format("{}, row {}: it looks like data, but does not fit the table below it", name,
                    title.number),
        {}, "if it is a title, set `data.table.header` to the header's row");
  }
  options.note(fmt::format("{}: passed over {} {} above the table, starting with {}", name,
                           titles.size(), titles.size() == 1 ? "row" : "rows",
                           shown_cell(trimmed(titles[0].text))));
}

/// Nothing if that separator makes no table of the text.
std::optional<CsvLayout> layout_if_any(std::string_view head, char separator,
                                       TableOptions options) try {
  options.note = [](const std::string&) {};
  return find_csv_layout({}, head, std::string(1, separator), options);
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

Json separator_of_first_rows(std::string_view head, const TableOptions& options) {
  const Json& given = options.format["separator"];
  const NameIndex wanted(options.columns);
  std::optional<CsvLayout> best;
  std::pair<int64_t, bool> best_score;
  // So few rows have no usual width, so the names in the header decide.
  for (const char separator : given.is_text() ? given.text() : usual_separators) {
    std::optional<CsvLayout> layout = layout_if_any(head, separator, options);
    if (!layout) continue;
    const auto is_wanted = [&](const std::string& name) { return !wanted.find(name).empty(); };
    const std::pair<int64_t, bool> score(std::ranges::count_if(layout->header, is_wanted),
                                         layout->header.size() > 1 || separator == ',');
    if (best && score <= best_score) continue;
    best = std::move(layout);
    best_score = score;
  }
  if (!best) return {};
  // A row that names no wanted column is a header only if it is fuller than a title.
  const size_t names = best->header.size() - std::ranges::count(best->header, "");
  if (best_score.first == 0 && names < std::min<size_t>(options.columns.size(), 3)) return {};
  const std::string_view body = head.substr(best->body_offset);
  const size_t whole = CsvCursor(body, best->separator, best->header.size()).whole_rows();
  return body.find_first_not_of("\r\n") < whole ? Json(std::string(1, best->separator)) : Json();
}

bool is_filler_row(std::string_view row, char separator) {
  row = trimmed(row);
  return row.starts_with("```") || std::ranges::all_of(row, [&](char letter) {
           return letter == separator || letter == ' ';
         });
}

CsvLayout find_csv_layout(const std::string& name, std::string_view head, const Json& separator,
                          const TableOptions& options) {
  CsvLayout layout{.separator = separator.is_text() ? separator.text()[0] : find_separator(head)};
  const Records records = split_records(head, layout.separator, rows_sampled);
  if (records.empty()) {
    const bool has_quote = head.find('"') != std::string_view::npos;
    throw Error(name + (has_quote ? ": a quote in its first row is never closed" : " is empty"));
  }
  const auto [row, has_header] = find_header(name, records, options);
  const Record& first = records[row];
  if (first.cells.size() > max_table_columns) {
    throw Error(fmt::format("{} has more than the limit of {} columns", name, max_table_columns));
  }
  account_for_titles(name, std::span(records).first(row), options);

  const std::span body = std::span(records).subspan(row + has_header);
  layout.rows_above = first.number - !has_header;
  layout.body_offset = first.text.data() - head.data() + (has_header ? first.text.size() : 0);
  if (has_header) {
    layout.header = names_in(first, body);
  } else {
    for (size_t place = 1; place <= first.cells.size(); ++place) {
      layout.header.push_back(fmt::format("column_{}", place));
    }
    if (options.format["header"].is_null()) {
      options.note(fmt::format("{} has no header, so its columns are `column_1` to `{}`", name,
                               layout.header.back()));
    }
  }
  return layout;
}

}  // namespace dagweft
