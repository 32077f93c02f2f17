// The workbooks of Excel 97 to 2003: the records of BIFF8, as [MS-XLS] names them.

#include <bit>

#include <dagweft/data/tables/workbooks/compound_file.hpp>
#include <dagweft/data/tables/workbooks/number_format.hpp>
#include <dagweft/data/tables/workbooks/utf16.hpp>

namespace dagweft {
namespace {

enum class RecordType : uint16_t {
  formula = 0x6,
  end_of_file = 0xa,
  date_1904 = 0x22,
  file_pass = 0x2f,
  continuation = 0x3c,
  bound_sheet = 0x85,
  multiple_rk = 0xbd,
  rich_string = 0xd6,
  xf = 0xe0,
  merged_cells = 0xe5,
  shared_strings = 0xfc,
  shared_label = 0xfd,
  recalc_id = 0x1c1,
  number = 0x203,
  label = 0x204,
  bool_or_error = 0x205,
  formula_string = 0x207,
  rk = 0x27e,
  format = 0x41e,
  beginning_of_file = 0x809,
};

/// Reads records in order. A long one goes on in `continuation` records.
class RecordCursor {
 public:
  RecordCursor(const WorkbookFile& file, std::string_view stream) : file_(file), rest_(stream) {}

  RecordType next() {
    if (rest_.size() < 4) throw file_.damaged();
    const auto type = static_cast<RecordType>(little_endian(rest_.substr(0, 2)));
    record_ = rest_.substr(4, little_endian(rest_.substr(2, 2)));
    rest_.remove_prefix(4 + record_.size());
    return type;
  }

  size_t left_in_record() const { return record_.size(); }
  size_t left_in_stream() const { return rest_.size(); }

  /// The next bytes, as an unsigned integer.
  int64_t take(size_t size) {
    if (record_.empty()) go_on();
    if (record_.size() < size) throw file_.damaged();
    const uint64_t value = little_endian(record_.substr(0, size));
    record_.remove_prefix(size);
    return static_cast<int64_t>(value);
  }

  CellPlace place() { return {take(2), take(2)}; }

  /// `count_size` is the size of the field that counts its characters.
  std::string text(size_t count_size = 2) {
    constexpr int wide = 1, has_phonetics = 4, has_runs = 8;
    const int64_t count = take(count_size);
    if (count == 0 && record_.empty()) return {};
    int64_t flags = take(1);
    int64_t extra = flags & has_runs ? 4 * take(2) : 0;
    if (flags & has_phonetics) extra += take(4);
    std::u16string units;
    while (std::ssize(units) < count) {
      // Each continuation says anew whether its characters take one byte or two.
      if (record_.empty()) flags = take(1);
      units += static_cast<char16_t>(take(flags & wide ? 2 : 1));
    }
    for (; extra > 0; --extra) take(1);
    return utf8_of(units);
  }

 private:
  void go_on() {
    if (next() != RecordType::continuation) throw file_.damaged();
  }

  const WorkbookFile& file_;
  std::string_view rest_;
  std::string_view record_;
};

/// RK is a number in 32 bits: an integer or the top of a double, which may be in hundredths.
double rk_value(int64_t rk) {
  const double value = rk & 2 ? static_cast<int32_t>(rk) >> 2
                              : std::bit_cast<double>(static_cast<uint64_t>(rk & ~3) << 32);
  return rk & 1 ? value / 100 : value;
}

Error too_old(const WorkbookFile& file) {
  return Error(file.name() + " is from Excel 95 or older, which is not read", {},
               "save it as .xlsx");
}

class XlsReader {
 public:
  XlsReader(WorkbookFile& file, std::string stream) : file_(file), stream_(std::move(stream)) {}

  std::vector<Sheet> read(const SheetFilter& is_wanted) {
    constexpr int64_t biff8 = 0x600;
    RecordCursor in(file_, stream_);
    if (in.next() != RecordType::beginning_of_file) throw file_.damaged();
    if (in.take(2) != biff8) throw too_old(file_);
    std::vector<Sheet> sheets;
    std::vector<size_t> starts;
    for (RecordType type = in.next(); type != RecordType::end_of_file; type = in.next()) {
      if (type != RecordType::bound_sheet) {
        read_global(type, in);
        continue;
      }
      const size_t start = in.take(4);
      const bool is_hidden = (in.take(1) & 3) != 0;
      const bool is_worksheet = in.take(1) == 0;
      const std::string name = in.text(1);
      if (!is_worksheet || !is_wanted(name, is_hidden)) continue;
      sheets.emplace_back(file_, name);
      starts.push_back(std::min(start, stream_.size()));
    }
    for (size_t index = 0; index < sheets.size(); ++index) read_cells(starts[index], sheets[index]);
    return sheets;
  }

 private:
  void read_global(RecordType type, RecordCursor& in) {
    switch (type) {
      case RecordType::file_pass: throw file_.encrypted();
      case RecordType::date_1904: styles_.count_from_1904(in.take(2) != 0); break;
      case RecordType::recalc_id: was_calculated_ = true; break;
      case RecordType::xf: styles_.add_style(in.take(4) >> 16); break;
      case RecordType::format: {
        const int64_t id = in.take(2);
        styles_.define_format(id, in.text());
        break;
      }
      case RecordType::shared_strings:
        in.take(4);
        for (int64_t count = in.take(4); count > 0; --count)
          strings_.push_back(text_field(in.text()));
        break;
      default: break;
    }
  }

  void read_cells(size_t start, Sheet& sheet) {
    RecordCursor in(file_, std::string_view(stream_).substr(start));
    if (in.next() != RecordType::beginning_of_file) throw file_.damaged();
    // A chart on the sheet has records of cells too, between a beginning and an end of its own.
    for (int depth = 1; depth > 0;) {
      const RecordType type = in.next();
      depth += int{type == RecordType::beginning_of_file} - int{type == RecordType::end_of_file};
      if (depth == 1) read_record(type, in, sheet);
    }
    file_.count_unpacked(stream_.size() - start - in.left_in_stream());
  }

  void read_record(RecordType type, RecordCursor& in, Sheet& sheet) {
    switch (type) {
      case RecordType::number:
      case RecordType::rk:
      case RecordType::shared_label:
      case RecordType::label:
      case RecordType::rich_string:
      case RecordType::bool_or_error:
      case RecordType::formula: latest_ = in.place(); return sheet.set(latest_, field_of(type, in));
      case RecordType::formula_string: return sheet.set(latest_, text_field(in.text()));
      case RecordType::multiple_rk:
        for (CellPlace place = in.place(); in.left_in_record() > 2; ++place.column)
          sheet.set(place, field_of(RecordType::rk, in));
        return;
      case RecordType::merged_cells:
        for (int64_t count = in.take(2); count > 0; --count) {
          const int64_t first_row = in.take(2);
          const int64_t last_row = in.take(2);
          sheet.merge({first_row, in.take(4) & 0xffff}, last_row);
        }
        return;
      default: return;
    }
  }

  CsvField field_of(RecordType type, RecordCursor& in) const {
    const size_t style = in.take(2);
    switch (type) {
      case RecordType::number: return styles_.field(std::bit_cast<double>(in.take(8)), style);
      case RecordType::rk: return styles_.field(rk_value(in.take(4)), style);
      case RecordType::formula: return result_of_formula(in.take(8), style);
      case RecordType::bool_or_error: {
        const bool value = in.take(1) != 0;
        return in.take(1) != 0 ? CsvField(error_field) : boolean_field(value);
      }
      case RecordType::shared_label: {
        const size_t index = in.take(4);
        if (index >= strings_.size()) throw file_.damaged();
        return strings_[index];
      }
      default: return text_field(in.text());
    }
  }

  /// A result that is no number is a NaN whose first byte gives its kind.
  CsvField result_of_formula(uint64_t bits, size_t style) const {
    enum Kind { text_follows, boolean, error, empty_text, number };
    const uint64_t kind = bits >> 48 == 0xffff ? bits & 0xff : uint64_t{number};
    // Libraries that cannot calculate write 0 or empty text.
    if (!was_calculated_ && (bits == 0 || kind == empty_text)) return CsvField(uncomputed_field);
    if (kind == number) return styles_.field(std::bit_cast<double>(bits), style);
    if (kind == boolean) return boolean_field((bits >> 16 & 0xff) != 0);
    return kind == error ? CsvField(error_field) : CsvField();
  }

  WorkbookFile& file_;
  std::string stream_;
  CellStyles styles_;
  std::vector<CsvField> strings_;
  bool was_calculated_ = false;
  CellPlace latest_;
};

}  // namespace

std::vector<Sheet> read_xls(WorkbookFile& file, const SheetFilter& is_wanted) {
  const CompoundFile container(file);
  if (auto stream = container.stream("workbook"))
    return XlsReader(file, std::move(*stream)).read(is_wanted);
  if (container.stream("encryptioninfo")) throw file.encrypted();
  throw container.stream("book") ? too_old(file) : file.damaged();
}

}  // namespace dagweft
