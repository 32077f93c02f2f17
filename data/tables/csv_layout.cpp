#include <dagweft/data/tables/csv_layout.hpp>

#include <algorithm>
#include <map>
#include <span>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>

namespace dagweft {
namespace {

/// The header must come within this many rows that are not empty.
constexpr size_t rows_searched = 100;
/// For the marks of decimals.
constexpr size_t rows_sampled = 1 << 17;

struct Record {
  std::vector<std::string_view> cells;  ///< Trimmed, and without their quotes.
  std::string_view text;                ///< With its line end.
  int64_t number;
};

using Records = std::vector<Record>;

size_t end_of_cell(std::string_view text, size_t start, char separator) {
  size_t at = start;
  for (; at < text.size() && text[at] == '"'; ++at) {
    at = std::min(text.find('"', at + 1), text.size());
  }
  while (at < text.size() && text[at] != separator && text[at] != '\n' && text[at] != '\r') ++at;
  return std::min(at, text.size());
}

/// Arrow takes only rows of one known width, so the search for that width needs its own split.
Records split_records(std::string_view text, char separator, size_t most) {
  Records records;
  int64_t number = 0;
  for (size_t at = 0; at < text.size() && records.size() < most;) {
    Record record{.number = ++number};
    const size_t start = at;
    do {
      const size_t end = end_of_cell(text, at, separator);
      std::string_view cell = trimmed(text.substr(at, end - at));
      if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"') {
        cell = trimmed(cell.substr(1, cell.size() - 2));
      }
      if (record.cells.size() <= max_table_columns) record.cells.push_back(cell);
      at = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
    } while (at <= text.size() && text[at - 1] == separator);
    record.text = text.substr(start, at - start);
    if (!is_filler_row(record.text, separator)) records.push_back(std::move(record));
  }
  return records;
}

/// The commonest width of a row, and how many have it.
std::pair<size_t, size_t> usual_width(std::span<const Record> records) {
  std::map<size_t, size_t> counts;
  for (const Record& record : records) ++counts[record.cells.size()];
  std::pair<size_t, size_t> best;
  for (const auto& [width, count] : counts) {
    // Titles are narrow, and may outnumber the rows of a short table.
    if (count >= best.second || (best.first == 1 && count > 1)) best = {width, count};
  }
  return best;
}

char find_separator(std::string_view head) {
  char best = ',';
  size_t best_count = 0;
  // A comma comes last, since it also stands in numbers and text that need no quotes otherwise.
  for (const char separator : {'\t', ';', '|', ','}) {
    const Records records = split_records(head, separator, rows_searched);
    const auto [width, count] = usual_width(records);
    if (width < 2 || count <= best_count) continue;
    best = separator;
    best_count = count;
  }
  return best;
}

bool holds_value(std::string_view cell) {
  return any_number(cell, '.') || any_number(cell, ',') || date_value(cell, true) ||
         date_value(cell, false);
}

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
    // A title may be a column's name; a row of data may hold one.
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
    const double before = plain_number(record.cells[place - 1], '.');
    const double value = plain_number(record.cells[place], '.');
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
    // Details such as `Exported,2024-01-31` are narrower than the table.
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

std::vector<TableColumn> named_columns(const Record& header, std::span<const Record> body) {
  std::vector<TableColumn> columns;
  for (const std::string_view cell : header.cells) {
    std::string name(cell);
    for (size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos;) name.erase(at++, 1);
    columns.push_back({.name = std::move(name)});
  }
  // A final separator may be in the header alone, or in the rows alone.
  const size_t width = usual_width(body).first;
  if (width + 1 == columns.size() && columns.back().name.empty()) columns.pop_back();
  const auto ends_empty = [](const Record& record) { return record.cells.back().empty(); };
  if (width == columns.size() + 1 && std::ranges::all_of(body, ends_empty)) columns.emplace_back();
  return columns;
}

/// Above 0 if the column's numbers can be read only with a decimal comma, below 0 if only with a
/// point.
int decimal_votes(std::span<const Record> body, size_t place) {
  constexpr int enough = 10;
  int votes = 0;
  for (const Record& record : body) {
    if (std::abs(votes) == enough) break;
    if (place >= record.cells.size()) continue;
    const std::string_view cell = record.cells[place];
    if (cell.find_first_of(".,") == std::string_view::npos) continue;
    votes += int{any_number(cell, ',').has_value()} - int{any_number(cell, '.').has_value()};
  }
  return votes;
}

void find_decimal_marks(CsvLayout& layout, std::span<const Record> body, const Json& given) {
  std::vector<int> votes;
  int in_all = 0;
  for (size_t place = 0; place < layout.columns.size(); ++place) {
    in_all += votes.emplace_back(decimal_votes(body, place));
  }
  for (size_t place = 0; place < layout.columns.size(); ++place) {
    TableColumn& column = layout.columns[place];
    const int vote = votes[place] != 0 ? votes[place] : in_all;
    column.decimal = (vote == 0 ? layout.separator == ';' : vote > 0) ? ',' : '.';
    column.decimal_in_doubt = vote == 0 && given.is_null();
    if (given.is_text()) column.decimal = given.text()[0];
  }
}

void account_for_titles(const std::string& name, std::span<const Record> titles,
                        const TableOptions& options) {
  if (titles.empty() || !options.format["header"].is_null()) return;
  for (const Record& title : titles) {
    if (title.cells.size() < 2 || !std::ranges::all_of(title.cells, holds_value)) continue;
    throw Error(fmt::format("{}, row {}: it looks like data, but does not fit the table below it",
                            name, title.number),
                {}, "if it is a title, set `data.table.header` to the header's row");
  }
  options.note(fmt::format("{}: passed over {} {} above the table, starting with {}", name,
                           titles.size(), titles.size() == 1 ? "row" : "rows",
                           shown_cell(trimmed(titles[0].text))));
}

}  // namespace

bool is_filler_row(std::string_view row, char separator) {
  row = trimmed(row);
  return row.starts_with("```") || std::ranges::all_of(row, [&](char letter) {
           return letter == separator || letter == ' ';
         });
}

CsvLayout find_csv_layout(const std::string& name, std::string_view head,
                          const TableOptions& options) {
  const Json& given = options.format["separator"];
  CsvLayout layout{.separator = given.is_text() ? given.text()[0] : find_separator(head)};
  const Records records = split_records(head, layout.separator, rows_sampled);
  if (records.empty()) throw Error(fmt::format("{} is empty", name));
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
    layout.columns = named_columns(first, body);
  } else {
    for (size_t place = 1; place <= first.cells.size(); ++place) {
      layout.columns.push_back({.name = fmt::format("column_{}", place)});
    }
    if (options.format["header"].is_null()) {
      options.note(fmt::format("{} has no header, so its columns are `column_1` to `{}`", name,
                               layout.columns.back().name));
    }
  }
  find_decimal_marks(layout, body, options.format["decimal"]);
  return layout;
}

}  // namespace dagweft
