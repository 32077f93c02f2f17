// LibreOffice's workbooks: OpenDocument spreadsheets.

#include <algorithm>
#include <set>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/workbooks/number_format.hpp>
#include <dagweft/data/tables/workbooks/xml_package.hpp>

namespace dagweft {
namespace {

class OdsReader {
 public:
  OdsReader(XmlPackage& package, const SheetFilter& is_wanted)
      : package_(package), is_wanted_(is_wanted) {}

  std::vector<Sheet> read() {
    package_.parse("content.xml", {[&](const XmlElement& element) { start(element); },
                                   [&](std::string_view name) { end(name); },
                                   [&](std::string_view text) { add_text(text); }});
    return std::move(sheets_);
  }

 private:
  /// A cell, and the equal ones that follow it in its row.
  struct CellRun {
    int64_t column = 0;
    int64_t count = 1;
    CsvField field;  ///< Empty as long as only the cell's text can tell.
    bool has_formula = false;
    bool has_type = false;
  };

  static bool is_cell(std::string_view name) {
    return name == "table-cell" || name == "covered-table-cell";
  }

  void start(const XmlElement& element) {
    const std::string_view name = element.name();
    if (skipped_depth_ > 0) {
      ++skipped_depth_;
    } else if (is_in_cell_) {
      start_in_cell(element);
    } else if (is_in_sheet_) {
      start_in_sheet(element);
    } else if (name == "style") {
      style_ = element["name"];
    } else if (name == "table-properties" && element["display"] == "false") {
      hiding_styles_.insert(style_);
    } else if (name == "table") {
      const std::string sheet(element["name"]);
      is_in_sheet_ = is_wanted_(sheet, hiding_styles_.contains(std::string(element["style-name"])));
      if (is_in_sheet_) sheets_.emplace_back(package_.file(), sheet);
      skipped_depth_ = is_in_sheet_ ? 0 : 1;
      place_ = {};
    } else if (name == "dde-links") {
      skipped_depth_ = 1;
    }
  }

  void start_in_sheet(const XmlElement& element) {
    const std::string_view name = element.name();
    if (name == "shapes") skipped_depth_ = 1;
    if (name == "table-row") row_count_ = element.count("number-rows-repeated", 1);
    if (!is_cell(name)) return;
    is_in_cell_ = true;
    cell_ = {.column = place_.column,
             .count = element.count("number-columns-repeated", 1),
             .field = typed_field(element),
             .has_formula = !element["formula"].empty(),
             .has_type = !element["value-type"].empty()};
    const int64_t rows = element.count("number-rows-spanned", 1);
    for (int64_t next = 0; rows > 1 && next < cell_.count; ++next) {
      package_.file().count_unpacked(2 * sizeof(CellPlace));
      sheets_.back().merge({place_.row, place_.column + next}, place_.row + rows - 1);
    }
  }

  void start_in_cell(const XmlElement& element) {
    const std::string_view name = element.name();
    if (paragraph_depth_ == 0 && name != "p") {
      skipped_depth_ = 1;  // A comment or a drawing, which has paragraphs of its own.
      return;
    }
    if (paragraph_depth_++ == 0 && paragraphs_++ > 0) text_ += '\n';
    if (name == "line-break") text_ += '\n';
    if (name == "tab") text_ += '\t';
    if (name != "s") return;
    const int64_t spaces = element.count("c", 1);
    package_.file().count_unpacked(spaces);
    text_.append(spaces, ' ');
  }

  void add_text(std::string_view text) {
    if (paragraph_depth_ > 0) text_ += text;
  }

  void end(std::string_view name) {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
    } else if (paragraph_depth_ > 0) {
      --paragraph_depth_;
    } else if (is_in_cell_) {
      end_cell();
    } else if (is_in_sheet_ && name == "table-row") {
      end_row();
    } else if (name == "table") {
      is_in_sheet_ = false;
    }
  }

  void end_cell() {
    // An error is stored as the number 0 or as empty text, and only shown as what it is.
    const bool shows_error =
        text_.starts_with("Err:") || (text_.starts_with('#') && means_missing(text_, true));
    if (cell_.has_formula && shows_error) cell_.field = error_field;
    // Likewise, the result of a comparison is stored as 1 or 0.
    if (cell_.has_formula && (text_ == "TRUE" || text_ == "FALSE")) cell_.field = text_;
    if (cell_.has_formula && !cell_.has_type && paragraphs_ == 0) cell_.field = uncomputed_field;
    if (cell_.field.empty()) cell_.field = text_field(text_);
    place_.column += cell_.count;
    if (!cell_.field.empty() && cell_.count > 0) row_.push_back(std::move(cell_));
    is_in_cell_ = false;
    paragraphs_ = 0;
    text_.clear();
  }

  void end_row() {
    for (int64_t row = 0; row < row_count_ && !row_.empty(); ++row) {
      for (const CellRun& run : row_) {
        for (int64_t column = run.column; column < run.column + run.count; ++column)
          sheets_.back().set({place_.row + row, column}, run.field);
      }
    }
    place_ = {place_.row + row_count_, 0};
    row_.clear();
  }

  CsvField typed_field(const XmlElement& cell) const {
    const std::string_view type = cell["value-type"];
    if (type == "float" || type == "currency" || type == "percentage") {
      if (cell["value"].empty()) return {};
      using enum NumberFormat::Kind;
      return number_field(package_.number_in(cell["value"]),
                          {type == "percentage" ? percent : plain});
    }
    if (type == "boolean") return boolean_field(cell.is_set("boolean-value"));
    if (type == "time") return duration_field(cell["time-value"]);
    if (type != "date") return text_field(cell["string-value"]);
    std::string date(cell["date-value"]);
    if (date.ends_with("T00:00:00")) date.erase(date.find('T'));
    std::ranges::replace(date, 'T', ' ');
    return text_field(date);
  }

  /// Of a duration such as `PT12H30M00S`, which is also how a time of day is stored.
  CsvField duration_field(std::string_view text) const {
    const double sign = strip_prefix(text, {"-"}) ? -1 : 1;
    if (!strip_prefix(text, {"P"})) throw package_.file().damaged();
    double seconds = 0;
    for (const auto& [unit, size] : {std::pair{'D', 86400}, {'H', 3600}, {'M', 60}, {'S', 1}}) {
      strip_prefix(text, {"T"});
      const size_t end = text.find(unit);
      if (end == std::string_view::npos) continue;
      seconds += size * package_.number_in(text.substr(0, end));
      text.remove_prefix(end + 1);
    }
    return number_field(sign * seconds / 86400, {NumberFormat::Kind::duration});
  }

  XmlPackage& package_;
  const SheetFilter& is_wanted_;
  std::vector<Sheet> sheets_;
  std::string style_;
  std::set<std::string> hiding_styles_;

  bool is_in_sheet_ = false;
  bool is_in_cell_ = false;
  int skipped_depth_ = 0;
  int paragraph_depth_ = 0;
  CellPlace place_;
  int64_t row_count_ = 1;
  std::vector<CellRun> row_;
  CellRun cell_;
  int64_t paragraphs_ = 0;
  std::string text_;
};

bool has_encrypted_parts(XmlPackage& package) {
  bool has_any = false;
  package.parse("META-INF/manifest.xml", {[&](const XmlElement& element) {
                  has_any |= element.name() == "encryption-data";
                }});
  return has_any;
}

}  // namespace

std::vector<Sheet> read_ods(XmlPackage& package, const SheetFilter& is_wanted) {
  if (has_encrypted_parts(package)) throw package.file().encrypted();
  return OdsReader(package, is_wanted).read();
}

}  // namespace dagweft
