// The file is cut into blocks of whole rows, and threads split those into cells.

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/files/csv_cursor.hpp>
#include <dagweft/data/tables/files/csv_layout.hpp>
#include <dagweft/data/tables/files/row_source.hpp>
#include <dagweft/data/tables/files/standard_input.hpp>
#include <dagweft/data/tables/files/text_stream.hpp>
#include <dagweft/data/tables/setting_error.hpp>
#include <dagweft/data/tables/workbooks/sheet.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

constexpr size_t csv_block_bytes = 1 << 18;
constexpr size_t csv_blocks_at_once = 32;
constexpr size_t max_csv_row_bytes = size_t{64} << 20;

/// A fault in one block, whose first row's number is not yet known.
struct RowFault {
  int64_t row;  ///< From 1.
  std::string predicate;
  std::string help;
};

struct ParsedBlock {
  RowBatch batch;
  int64_t row_count = 0;  ///< Empty ones included.
  int64_t last_filled_row = 0;
  bool is_named_total = false;    ///< Of that row.
  std::optional<RowFault> fault;  ///< The batch has the rows before it.
};

size_t line_ends_in(std::string_view text) {
  return std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

/// The text before its first line that is not UTF-8.
std::string_view utf8_lines(std::string_view text) {
  if (is_utf8(text)) return text;
  size_t size = 0;
  for (size_t end = 0; (end = text.find('\n', size)) != std::string_view::npos; size = end + 1) {
    if (!is_utf8(text.substr(size, end - size))) break;
  }
  return text.substr(0, size);
}

RowFault not_utf8(int64_t row) {
  return {row, "the text is not UTF-8",
          "name its encoding in `data.table.encoding`, such as `windows-1252` or `utf-16`"};
}

RowFault overlong_row(int64_t row) {
  return {row, fmt::format("a quote is never closed, or the row is longer than the limit of {} MiB",
                           max_csv_row_bytes >> 20)};
}

RowFault uncomputed_formula(int64_t row, const std::string& column) {
  return {row, fmt::format("`{}` has a formula whose result is not in the file", column),
          "open the workbook in a spreadsheet, recalculate it and save it"};
}

/// Where the text comes from.
struct CsvInput {
  AppendBytes append_to;
  uintmax_t size;  ///< 0 if it is not known.
  /// Then a cell without quotes is a typed value of a workbook.
  bool is_sheet = false;
  /// Only for text whose rows are wanted as they arrive: whether more of it can be read at once.
  std::function<bool()> has_arrived;
};

class CsvSource final : public RowSource {
 public:
  CsvSource(const std::filesystem::path& file, CsvInput input, const TableOptions& options)
      : options_(options),
        input_(std::move(input)),
        outline_{.name = file, .directory = file.parent_path()} {
    Json separator = input_.is_sheet ? Json(",") : options.format["separator"];
    const std::string_view head = read_head(separator);
    CsvLayout layout = find_csv_layout(outline_.name, head, separator, options);
    outline_.header = std::move(layout.header);
    chosen_ = choose_columns(outline_.header, options);
    for (const ChosenColumn& column : chosen_) {
      outline_.columns.push_back({.name = outline_.header[column.place]});
    }
    separator_ = layout.separator;
    if (width() > 1) outline_.separator = separator_;
    rows_read_ = layout.rows_above;
    expected_rows_ = guess_rows(head);
    pending_.erase(0, layout.body_offset);
  }

  const DataTable& outline() const override { return outline_; }
  int64_t expected_rows() const override { return expected_rows_; }
  int64_t row_named_total() const override { return row_named_total_; }

  std::vector<RowBatch> next() override {
    if (fault_) throw located(*fault_);
    size_t count = 0;
    while (count < blocks_.size() && next_block(blocks_[count], count == 0)) ++count;
    std::vector<ParsedBlock> parsed(count);
    run_jobs(std::ssize(parsed), options_.threads,
             [&](int64_t index) { parsed[index] = parse(blocks_[index]); });
    std::vector<RowBatch> batches;
    for (ParsedBlock& block : parsed) {
      if (block.last_filled_row > 0) {
        row_named_total_ = block.is_named_total ? rows_read_ + block.last_filled_row : 0;
      }
      for (int64_t& number : block.batch.row_numbers) number += rows_read_;
      batches.push_back(std::move(block.batch));
      fault_ = block.fault;
      if (fault_ && !is_live()) throw located(*fault_);
      if (fault_) break;
      rows_read_ += block.row_count;
    }
    return batches;
  }

 private:
  size_t width() const { return outline_.header.size(); }
  bool is_live() const { return input_.has_arrived != nullptr; }

  int64_t guess_rows(std::string_view head) const {
    const auto lines = static_cast<double>(std::ranges::count(head, '\n'));
    // A row takes at least one byte for each column, which bounds the estimate if many lines are
    // empty.
    const double row_bytes = std::max(static_cast<double>(head.size()) / std::max(lines, 1.0),
                                      static_cast<double>(width()));
    return static_cast<int64_t>(1.1 * static_cast<double>(input_.size) / row_bytes);
  }

  TableSettingError located(const RowFault& fault) const {
    return TableSettingError(
        fmt::format("{}, row {}: {}", outline_.name, rows_read_ + fault.row, fault.predicate), {},
        fault.help);
  }

  /// At least doubles what is pending, so that a long row is not scanned again and again.
  void read_more(size_t least) {
    if (has_ended_ || input_.append_to(pending_, std::max(least, pending_.size()))) return;
    has_ended_ = true;
    // Keep just one line end at the end of the file, so that trailing blank lines are not rows.
    pending_.erase(pending_.find_last_not_of("\r\n") + 1);
    if (!pending_.empty()) pending_ += '\n';
  }

  /// Of what is pending. A final carriage return may be followed by a line feed that has not been
  /// read yet.
  std::string_view whole_lines() const {
    const std::string_view text(pending_.data(), pending_.size() - pending_.ends_with('\r'));
    return text.substr(0, text.find_last_of("\r\n") + 1);
  }

  /// The first lines, from which the layout is found. Text that is live may settle the separator.
  std::string_view read_head(Json& separator) {
    const size_t enough_lines = is_live() ? rows_searched : 10;
    do {
      read_more(csv_block_bytes);
      if (pending_.starts_with("\xef\xbb\xbf")) pending_.erase(0, 3);
      if (!is_live()) continue;
      const std::string_view head = utf8_lines(whole_lines());
      const bool is_sound = head.size() == whole_lines().size();
      if (is_sound && (has_ended_ || line_ends_in(head) >= enough_lines || input_.has_arrived()))
        continue;
      if (const Json settled = separator_of_first_rows(head, options_); settled.is_text()) {
        separator = settled;
        return head;
      }
      if (!is_sound) break;
    } while (!has_ended_ && line_ends_in(pending_) < enough_lines &&
             pending_.size() <= max_csv_row_bytes);
    if (pending_.starts_with("PK\3\4") || pending_.starts_with("\xd0\xcf\x11\xe0")) {
      throw Error(fmt::format("{} is a workbook or an archive, not a table in text", outline_.name),
                  {}, "unpack it, and name the file within");
    }
    const size_t end = pending_.find_last_of("\r\n");
    if (end == std::string::npos && !has_ended_) throw located(overlong_row(1));
    const std::string_view head(pending_.data(), end + 1);
    if (!is_utf8(head)) throw located(not_utf8(1 + std::ranges::count(utf8_lines(head), '\n')));
    return head;
  }

  /// The bytes of whole rows that are pending.
  size_t whole_rows() const {
    const std::string_view lines = whole_lines();
    const size_t size = CsvCursor(lines, separator_, width()).whole_rows();
    if (!is_live()) return size;
    // Blank lines are no rows if they turn out to be the last.
    const size_t last = lines.substr(0, size).find_last_not_of("\r\n");
    if (last == std::string_view::npos) return 0;
    return last + (lines.substr(last + 1).starts_with("\r\n") ? 3 : 2);
  }

  bool next_block(std::string& block, bool may_wait) {
    size_t size = is_live() ? whole_rows() : 0;
    while (size == 0 && !has_ended_) {
      if (is_live() && !may_wait && !input_.has_arrived()) return false;
      if (pending_.size() > max_csv_row_bytes) {
        // Parsing will find the row too long, and knows its number.
        has_ended_ = is_overlong_ = true;
        break;
      }
      // A block has a fixed cost for each column, so a wide table needs larger blocks.
      read_more(std::max(csv_block_bytes, 128 * width()));
      if (!has_ended_) size = whole_rows();
    }
    if (has_ended_) size = pending_.size();
    block.swap(pending_);
    pending_.assign(block, size);
    block.resize(size);
    return size > 0;
  }

  ParsedBlock parse(std::string_view text) const {
    if (is_overlong_ && text.size() > max_csv_row_bytes) return {.fault = overlong_row(1)};
    ParsedBlock block{{std::vector<ColumnBuilder>(chosen_.size())}};
    const size_t rows = std::min<size_t>(std::ranges::count(text, '\n'), text.size() / width());
    for (ColumnBuilder& column : block.batch.columns) column.reserve(rows);
    const std::string_view sound = utf8_lines(text);
    CsvCursor cursor(sound, separator_, width());
    std::string_view first_cell;
    for (std::vector<CsvCell> cells;
         !block.fault && cursor.next_row(cells, max_table_columns + 1);) {
      const int64_t row = ++block.row_count;
      if (cells.size() != width()) {
        if (!is_filler_row(cursor.row(), separator_)) block.fault = misshapen(row, cells, cursor);
        continue;
      }
      if (is_empty(cells)) {
        if (!options_.keeps_empty_rows) continue;
      } else {
        block.last_filled_row = row;
        first_cell = cells[0].written;
      }
      add_row(cells, row, block);
    }
    if (block.fault) return block;
    block.is_named_total = means_total(first_cell);
    if (!cursor.is_at_end()) block.fault = {block.row_count + 1, "a quote is never closed"};
    if (sound.size() < text.size()) block.fault = not_utf8(block.row_count + 1);
    return block;
  }

  RowFault misshapen(int64_t row, const std::vector<CsvCell>& cells, const CsvCursor& at) const {
    return {row, fmt::format("expected {} cells, but found {} in {}", width(), cells.size(),
                             shown_cell(trimmed(at.row())))};
  }

  static bool is_empty(const std::vector<CsvCell>& cells) {
    // In a table of one column, `""` is how a missing value is written.
    if (cells.size() == 1 && cells[0].is_quoted) return false;
    return std::ranges::all_of(cells, [](CsvCell cell) { return trimmed(cell.written).empty(); });
  }

  /// The point in a workbook's own number never stands between thousands.
  static void add_typed(std::string_view text, ColumnBuilder& column) {
    PlainNumber number = plain_number(text);
    number.spelling.is_ambiguous = false;
    std::isnan(number.value) ? column.add_text(text)
                             : column.add(TableCell::of_number(number.value), number.spelling);
  }

  void add_row(const std::vector<CsvCell>& cells, int64_t row, ParsedBlock& block) const {
    block.batch.row_numbers.push_back(row);
    for (size_t index = 0; index < chosen_.size(); ++index) {
      const CsvCell& cell = cells[chosen_[index].place];
      ColumnBuilder& column = block.batch.columns[index];
      const bool is_typed = input_.is_sheet && !cell.is_quoted;
      if (is_typed && cell.written == uncomputed_field) {
        block.fault = uncomputed_formula(row, outline_.columns[index].name);
      } else if (cell.has_escapes()) {
        column.add_text(cell.text());
      } else if (chosen_[index].as_text) {
        column.add_text(cell.written);
      } else if (is_typed) {
        add_typed(cell.written, column);
      } else {
        column.add_written(cell.written);
      }
    }
  }

  const TableOptions& options_;
  CsvInput input_;
  DataTable outline_;
  std::vector<ChosenColumn> chosen_;
  char separator_ = ',';
  std::string pending_;  ///< Read, but in no block yet.
  std::array<std::string, csv_blocks_at_once> blocks_;
  std::optional<RowFault> fault_;  ///< Of live text, until the rows before it are handed over.
  bool has_ended_ = false;
  bool is_overlong_ = false;
  int64_t rows_read_ = 0;
  int64_t expected_rows_ = 0;
  int64_t row_named_total_ = 0;
};

AppendBytes as_utf8(std::string name, AppendBytes bytes, const TableOptions& options) {
  return std::bind_front(
      &TextStream::append_to,
      std::make_shared<TextStream>(std::move(name), std::move(bytes), options.format["encoding"]));
}

}  // namespace

std::unique_ptr<RowSource> open_standard_input(const TableOptions& options, bool live) {
  const auto piped = std::make_shared<StandardInput>(live);
  const AppendBytes bytes = std::bind_front(&StandardInput::append_to, piped);
  CsvInput input{as_utf8(StandardInput::name, bytes, options), 0};
  if (live) input.has_arrived = std::bind_front(&StandardInput::has_arrived, piped);
  return std::make_unique<CsvSource>(StandardInput::name, std::move(input), options);
}

std::unique_ptr<RowSource> open_csv(const std::filesystem::path& file,
                                    const TableOptions& options) {
  const AppendBytes bytes =
      std::bind_front(&FileStream::append_text_to, std::make_shared<FileStream>(file));
  const AppendBytes append_to = as_utf8(file, bytes, options);
  std::error_code unknown;
  const uintmax_t size = std::filesystem::file_size(file, unknown);
  return std::make_unique<CsvSource>(file, CsvInput{append_to, unknown ? 0 : size}, options);
}

std::unique_ptr<RowSource> open_sheet_text(const std::filesystem::path& file, std::string csv,
                                           const TableOptions& options) {
  const Bytes bytes = own_bytes(std::move(csv));
  const auto append_to = [rest = bytes](std::string& text, size_t count) mutable {
    text += rest.view.substr(0, count);
    rest.view.remove_prefix(std::min(count, rest.view.size()));
    return !rest.view.empty();
  };
  return std::make_unique<CsvSource>(file, CsvInput{append_to, bytes.view.size(), true}, options);
}

}  // namespace dagweft
