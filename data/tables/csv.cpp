#include <algorithm>
#include <array>
#include <cmath>

#include <arrow/buffer.h>
#include <arrow/csv/chunker.h>
#include <arrow/csv/parser.h>
#include <arrow/util/utf8.h>
#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/parallel.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/csv_layout.hpp>
#include <dagweft/data/tables/row_source.hpp>

// Arrow cuts the file into blocks of whole rows and splits those into cells, a block to a thread.
// Its table reader is not used, because that cannot say in which row a fault lies.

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
  int64_t row_count = 0;   ///< Empty ones included.
  int64_t totals_row = 0;  ///< From 1, if there is one.
  std::optional<RowFault> fault;
};

RowFault not_utf8(std::string_view text) {
  int64_t row = 1;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; ++row) {
    if (!arrow::util::ValidateUTF8(text.substr(0, end))) break;
    text.remove_prefix(end + 1);
  }
  return {row, "the text is not UTF-8", "save the file as UTF-8 (in Excel, as \"CSV UTF-8\")"};
}

template <class Visit>
void visit_cells(const arrow::csv::BlockParser& parser, size_t place, const Visit& visit) {
  size_t row = 0;
  std::ignore = parser.VisitColumn(
      static_cast<int32_t>(place), [&](const uint8_t* data, uint32_t size, bool quoted) {
        visit(row++, std::string_view(reinterpret_cast<const char*>(data), size), quoted);
        return arrow::Status::OK();
      });
}

/// Whether each row holds nothing at all.
std::vector<char> empty_rows(const arrow::csv::BlockParser& parser) {
  std::vector<char> empty(parser.num_rows(), true);
  for (int place = 0; place < parser.num_cols() && std::ranges::count(empty, true) > 0; ++place) {
    visit_cells(parser, place, [&](size_t row, std::string_view cell, bool quoted) {
      // In a table of one column, `""` is how a missing value is written.
      if (empty[row] && (!trimmed(cell).empty() || (quoted && parser.num_cols() == 1)))
        empty[row] = false;
    });
  }
  return empty;
}

/// The last row, if it is the only one that starts with a word such as `Total`.
std::optional<size_t> totals_row(const arrow::csv::BlockParser& parser,
                                 const std::vector<char>& empty) {
  std::vector<size_t> totals;
  size_t last = 0;
  visit_cells(parser, 0, [&](size_t row, std::string_view cell, bool /*quoted*/) {
    if (!empty[row]) last = row;
    if (means_total(cell)) totals.push_back(row);
  });
  return last > 1 && totals == std::vector{last} ? std::optional(last) : std::nullopt;
}

/// Arrow takes quotes as such only at the very start of a cell.
std::string_view unquoted(std::string_view cell) {
  const std::string_view inner = trimmed(cell);
  const bool has_quotes = inner.size() > 1 && inner.front() == '"' && inner.back() == '"';
  return has_quotes ? inner.substr(1, inner.size() - 2) : cell;
}

class CsvSource final : public RowSource {
 public:
  CsvSource(const std::filesystem::path& file, const TableOptions& options)
      : options_(options), stream_(file), outline_{.name = file, .directory = file.parent_path()} {
    const std::string_view head = read_head();
    CsvLayout layout = find_csv_layout(outline_.name, head, options);
    for (const TableColumn& column : layout.columns) outline_.header.push_back(column.name);
    chosen_ = choose_columns(outline_.header, options);
    for (const ChosenColumn& column : chosen_)
      outline_.columns.push_back(layout.columns[column.place]);
    syntax_.delimiter = layout.separator;
    syntax_.ignore_empty_lines = false;
    rows_read_ = layout.rows_above;

    expected_rows_ = guess_rows(file, head);
    pending_.erase(0, layout.body_offset);
  }

  const DataTable& outline() const override { return outline_; }
  int64_t expected_rows() const override { return expected_rows_; }

  std::vector<RowBatch> next() override {
    size_t count = 0;
    while (count < blocks_.size() && next_block(blocks_[count])) ++count;
    std::vector<ParsedBlock> parsed(count);
    run_jobs(std::ssize(parsed), options_.threads, [&](int64_t index) {
      const bool is_last = has_ended_ && index + 1 == std::ssize(parsed);
      parsed[index] = parse(blocks_[index], is_last);
    });
    std::vector<RowBatch> batches;
    for (ParsedBlock& block : parsed) {
      if (block.fault) throw located(*block.fault);
      if (block.totals_row > 0) {
        options_.note(fmt::format("{}: passed over row {}, which holds totals", outline_.name,
                                  rows_read_ + block.totals_row));
      }
      for (int64_t& number : block.batch.row_numbers) number += rows_read_;
      rows_read_ += block.row_count;
      batches.push_back(std::move(block.batch));
    }
    return batches;
  }

 private:
  int64_t guess_rows(const std::filesystem::path& file, std::string_view head) const {
    std::error_code unknown;
    const auto file_size = static_cast<double>(std::filesystem::file_size(file, unknown));
    const auto lines = static_cast<double>(std::ranges::count(head, '\n'));
    // However many lines are empty, a row has a byte for each column.
    const double row_bytes = std::max(static_cast<double>(head.size()) / std::max(lines, 1.0),
                                      static_cast<double>(outline_.header.size()));
    return unknown ? 0 : static_cast<int64_t>(1.1 * file_size / row_bytes);
  }

  Error located(const RowFault& fault) const {
    return Error(
        fmt::format("{}, row {}: {}", outline_.name, rows_read_ + fault.row, fault.predicate), {},
        fault.help);
  }

  /// At least doubles what is pending, so that a long row is not scanned again and again.
  void read_more(size_t least) {
    if (has_ended_ || stream_.append_text_to(pending_, std::max(least, pending_.size()))) return;
    has_ended_ = true;
    // With every row ended, whatever the parser leaves over is an open quote.
    if (!pending_.empty() && !pending_.ends_with('\n')) pending_ += '\n';
  }

  std::string_view read_head() {
    const auto line_ends = [&] {
      return std::max(std::ranges::count(pending_, '\n'), std::ranges::count(pending_, '\r'));
    };
    do {
      read_more(csv_block_bytes);
    } while (!has_ended_ && line_ends() < 10 && pending_.size() <= max_csv_row_bytes);
    if (pending_.starts_with("PK\3\4") || pending_.starts_with("\xd0\xcf\x11\xe0")) {
      throw Error(fmt::format("{} is a workbook or an archive, not a table in text", outline_.name),
                  {},
                  format_extension(outline_.name) == ".zip" ? "unpack it"
                                                            : "save the sheet as \"CSV UTF-8\"");
    }
    if (pending_.starts_with("\xef\xbb\xbf")) pending_.erase(0, 3);
    const size_t end = pending_.find_last_of("\r\n");
    if (end == std::string::npos && !has_ended_) throw located(overlong_row());
    const std::string_view head(pending_.data(), end + 1);
    const bool is_utf16 =
        head.size() > 3 && (head[0] == 0 || head[1] == 0) && (head[2] == 0 || head[3] == 0);
    if (is_utf16) throw located(not_utf8({}));
    if (!arrow::util::ValidateUTF8(head)) throw located(not_utf8(head));
    return head;
  }

  static RowFault overlong_row() {
    return {1, fmt::format("a quote is never closed, or the row is longer than the limit of {} MiB",
                           max_csv_row_bytes >> 20)};
  }

  /// The bytes of whole rows that are pending.
  size_t whole_rows() const {
    // The line feed after a final carriage return is yet to be read.
    const std::string_view text(pending_.data(), pending_.size() - pending_.ends_with('\r'));
    arrow::csv::ParseOptions syntax = syntax_;
    syntax.newlines_in_values = text.find('"') != std::string_view::npos;
    std::shared_ptr<arrow::Buffer> whole;
    std::shared_ptr<arrow::Buffer> rest;
    const auto status = arrow::csv::MakeChunker(syntax)->Process(
        std::make_shared<arrow::Buffer>(text), &whole, &rest);
    return status.ok() ? whole->size() : 0;
  }

  bool next_block(std::string& block) {
    size_t size = 0;
    while (size == 0 && !has_ended_) {
      // Parsing will find the row unfinished, and knows its number.
      has_ended_ = pending_.size() > max_csv_row_bytes;
      // Each block costs some memory for each column, which many rows should share.
      read_more(std::max(csv_block_bytes, 128 * outline_.header.size()));
      if (!has_ended_) size = whole_rows();
    }
    if (has_ended_) size = pending_.size();
    block.swap(pending_);
    pending_.assign(block, size);
    block.resize(size);
    return size > 0;
  }

  ParsedBlock parse(std::string_view text, bool is_last) const {
    ParsedBlock block;
    if (!arrow::util::ValidateUTF8(text)) return {.fault = not_utf8(text)};
    std::vector<int64_t> skipped;
    arrow::csv::ParseOptions syntax = syntax_;
    syntax.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
      if (is_filler_row(row.text, syntax.delimiter)) {
        skipped.push_back(row.number);
        return arrow::csv::InvalidRowResult::Skip;
      }
      block.fault = {row.number,
                     fmt::format("expected {} cells, but found {} in {}", row.expected_columns,
                                 row.actual_columns, shown_cell(row.text))};
      return arrow::csv::InvalidRowResult::Error;
    };
    arrow::csv::BlockParser parser(syntax, static_cast<int32_t>(outline_.header.size()), 1,
                                   std::numeric_limits<int32_t>::max());
    uint32_t used = 0;
    const arrow::Status status = parser.Parse(text, &used);
    if (status.IsOutOfMemory()) throw std::bad_alloc();
    if (block.fault) return block;
    if (!status.ok()) return {.fault = RowFault{1, status.message()}};
    block.row_count = parser.total_num_rows();
    if (used < text.size()) {
      block.fault =
          text.size() > max_csv_row_bytes ? overlong_row() : RowFault{1, "a quote is never closed"};
      block.fault->row += block.row_count;
      return block;
    }
    collect(parser, skipped, is_last, block);
    return block;
  }

  /// `skipped` has the numbers of the rows that the parser left out.
  void collect(const arrow::csv::BlockParser& parser, const std::vector<int64_t>& skipped,
               bool is_last, ParsedBlock& block) const {
    std::vector<char> empty = empty_rows(parser);
    const std::optional<size_t> totals = is_last ? totals_row(parser, empty) : std::nullopt;
    if (totals) empty[*totals] = true;
    size_t row = 0;
    for (int64_t number = 1; number <= block.row_count; ++number) {
      if (std::ranges::binary_search(skipped, number)) continue;
      if (row == totals) block.totals_row = number;
      if (!empty[row++]) block.batch.row_numbers.push_back(number);
    }
    for (size_t index = 0; index < chosen_.size(); ++index) {
      block.batch.columns.push_back(convert(parser, index, empty));
    }
  }

  ColumnBuilder convert(const arrow::csv::BlockParser& parser, size_t index,
                        const std::vector<char>& empty) const {
    ColumnBuilder column;
    column.reserve(empty.size());
    const char decimal = outline_.columns[index].decimal;
    const bool as_text = chosen_[index].as_text;
    visit_cells(parser, chosen_[index].place, [&](size_t row, std::string_view cell, bool quoted) {
      if (empty[row]) return;
      if (const double number = as_text ? NAN : plain_number(cell, decimal); !std::isnan(number)) {
        column.add_number(number);
      } else {
        column.add_text(quoted ? cell : unquoted(cell));
      }
    });
    return column;
  }

  const TableOptions& options_;
  FileStream stream_;
  DataTable outline_;
  std::vector<ChosenColumn> chosen_;
  arrow::csv::ParseOptions syntax_;
  std::string pending_;  ///< Read, but in no block yet.
  std::array<std::string, csv_blocks_at_once> blocks_;
  bool has_ended_ = false;
  int64_t rows_read_ = 0;
  int64_t expected_rows_ = 0;
};

}  // namespace

std::unique_ptr<RowSource> open_csv(const std::filesystem::path& file,
                                    const TableOptions& options) {
  arrow::util::InitializeUTF8();
  return std::make_unique<CsvSource>(file, options);
}

}  // namespace dagweft
