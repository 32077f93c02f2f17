// Excel's workbooks since 2007: SpreadsheetML, of ECMA-376.

#include <charconv>
#include <filesystem>
#include <utility>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/workbooks/number_format.hpp>
#include <dagweft/data/tables/workbooks/utf16.hpp>
#include <dagweft/data/tables/workbooks/xml_package.hpp>

namespace dagweft {
namespace {

struct Relationship {
  std::string type;  ///< The last word of its URI, such as `worksheet`.
  std::string part;
};

/// The parts that one refers to, by their ids. The empty name stands for the package itself.
std::map<std::string, Relationship> relationships_of(XmlPackage& package,
                                                     const std::filesystem::path& part) {
  std::map<std::string, Relationship> found;
  const auto add = [&](const XmlElement& element) {
    if (element.name() != "Relationship") return;
    const std::string_view type = element["Type"];
    found[std::string(element["Id"])] = {
        std::string(type.substr(type.rfind('/') + 1)),
        (part.parent_path() / element["Target"]).lexically_normal()};
  };
  package.parse(part.parent_path() / "_rels" / (part.filename() += ".rels"), {add});
  return found;
}

/// With each escape such as `_x000D_` as its character.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find("_x")) != std::string_view::npos;) {
    plain += text.substr(0, at);
    text.remove_prefix(at);
    std::u16string units;
    uint16_t unit = 0;
    for (; text.size() > 6 && text.starts_with("_x") && text[6] == '_' &&
           std::from_chars(&text[2], &text[6], unit, 16).ptr == &text[6];
         text.remove_prefix(7)) {
      units += static_cast<char16_t>(unit);
    }
    plain += units.empty() ? "_" : utf8_of(units);
    text.remove_prefix(units.empty());
  }
  return plain += text;
}

/// Gathers a value, or the runs of a rich string without their phonetic guides.
class CellContent {
 public:
  void start(std::string_view name) {
    if (name == "rPh") is_in_guide_ = true;
    is_in_value_ = !is_in_guide_ && (name == "t" || name == "v");
  }
  void end(std::string_view name) {
    if (name == "rPh") is_in_guide_ = false;
    is_in_value_ = false;
  }
  void add(std::string_view text) {
    if (is_in_value_) text_ += text;
  }
  std::string take() { return std::exchange(text_, {}); }

 private:
  std::string text_;
  bool is_in_value_ = false;
  bool is_in_guide_ = false;
};

class XlsxReader {
 public:
  explicit XlsxReader(XmlPackage& package) : package_(package) {}

  std::vector<Sheet> read(const SheetFilter& is_wanted) {
    const std::string workbook = main_part();
    std::map<std::string, Relationship> related = relationships_of(package_, workbook);
    for (const auto& [id, each] : related) {
      if (each.type == "styles") read_styles(each.part);
      if (each.type == "sharedStrings" && package_.has(each.part)) read_strings(each.part);
    }
    std::vector<Sheet> sheets;
    std::vector<std::string> parts;
    const auto on_start = [&](const XmlElement& element) {
      if (element.name() == "workbookPr" && element.is_set("date1904"))
        styles_.count_from_1904(true);
      if (element.name() == "calcPr") awaits_calculation_ = element.is_set("fullCalcOnLoad");
      if (element.name() != "sheet") return;
      const Relationship& sheet = related[std::string(element["id"])];
      const std::string name = unescaped(element["name"]);
      const bool is_hidden = is_any_of(element["state"], {"hidden", "veryhidden"});
      if (sheet.type != "worksheet" || !is_wanted(name, is_hidden)) return;
      sheets.emplace_back(package_.file(), name);
      parts.push_back(sheet.part);
    };
    package_.parse(workbook, {on_start});
    for (size_t index = 0; index < sheets.size(); ++index) read_cells(parts[index], sheets[index]);
    return sheets;
  }

 private:
  struct OpenCell {
    std::string type;
    size_t style = 0;
    bool has_formula = false;
  };

  std::string main_part() {
    for (const auto& [id, each] : relationships_of(package_, "")) {
      if (each.type != "officeDocument") continue;
      if (!each.part.ends_with(".bin")) return each.part;
      throw Error(package_.file().name() + " is a binary workbook, which is not read", {},
                  "save it as .xlsx");
    }
    throw package_.file().damaged();
  }

  void read_styles(const std::string& part) {
    // Conditional formats and named styles have elements of the same names, in other lists.
    std::string list;
    const auto on_start = [&](const XmlElement& element) {
      const std::string_view name = element.name();
      if (name == "numFmts" || name == "cellXfs") list = name;
      if (list == "numFmts" && name == "numFmt")
        styles_.define_format(element.count("numFmtId", 0), element["formatCode"]);
      if (list == "cellXfs" && name == "xf") styles_.add_style(element.count("numFmtId", 0));
    };
    const auto on_end = [&](std::string_view name) {
      if (name == list) list.clear();
    };
    package_.parse(part, {on_start, on_end});
  }

  void read_strings(const std::string& part) {
    CellContent content;
    const auto on_end = [&](std::string_view name) {
      content.end(name);
      if (name == "si") strings_.push_back(text_field(unescaped(content.take())));
    };
    package_.parse(part, {[&](const XmlElement& element) { content.start(element.name()); }, on_end,
                          [&](std::string_view text) { content.add(text); }});
  }

  void read_cells(const std::string& part, Sheet& sheet) {
    CellContent content;
    OpenCell cell;
    // A row or a cell that does not give its place follows the one before it.
    CellPlace place{-1, -1};
    const auto on_start = [&](const XmlElement& element) {
      const std::string_view name = element.name();
      content.start(name);
      if (name == "c") {
        const std::string_view reference = element["r"];
        place = reference.empty() ? CellPlace{place.row, place.column + 1} : place_of(reference);
        cell = {std::string(element["t"]), static_cast<size_t>(element.count("s", 0))};
      } else if (name == "row") {
        place = {element.count("r", place.row + 2) - 1, -1};
      } else if (name == "f") {
        cell.has_formula = true;
      } else if (name == "mergeCell") {
        const std::string_view range = element["ref"];
        const size_t colon = range.find(':');
        sheet.merge(place_of(range.substr(0, colon)), place_of(range.substr(colon + 1)).row);
      }
    };
    const auto on_end = [&](std::string_view name) {
      content.end(name);
      if (name == "c") sheet.set(place, field_of(cell, content.take()));
    };
    package_.parse(part, {on_start, on_end, [&](std::string_view text) { content.add(text); }});
  }

  /// Of a reference such as `AB12`.
  CellPlace place_of(std::string_view reference) const {
    const size_t letters = reference.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (letters == 0 || letters > 3) throw package_.file().damaged();
    int64_t column = 0;
    for (const char letter : reference.substr(0, letters)) column = 26 * column + letter - 'A' + 1;
    return {static_cast<int64_t>(index_in(reference.substr(letters), INT32_MAX)) - 1, column - 1};
  }

  size_t index_in(std::string_view text, size_t count) const {
    const double index = package_.number_in(text);
    const bool is_in_range = index >= 0 && index < static_cast<double>(count);
    if (!is_in_range) throw package_.file().damaged();
    return static_cast<size_t>(index);
  }

  CsvField field_of(const OpenCell& cell, const std::string& value) const {
    if (cell.has_formula) {
      // Libraries that cannot calculate leave the result out or write 0, and ask Excel to do it.
      const bool is_placeholder = awaits_calculation_ && (value.empty() || value == "0");
      if (cell.type != "b" && (is_placeholder || (value.empty() && cell.type != "str")))
        return CsvField(uncomputed_field);
    }
    if (value.empty()) return {};
    if (cell.type.empty() || cell.type == "n")
      return styles_.field(package_.number_in(value), cell.style);
    if (cell.type == "s") return strings_[index_in(value, strings_.size())];
    if (cell.type == "b") return boolean_field(is_any_of(value, {"1", "true"}));
    return cell.type == "e" ? CsvField(error_field) : text_field(unescaped(value));
  }

  XmlPackage& package_;
  CellStyles styles_;
  std::vector<CsvField> strings_;
  bool awaits_calculation_ = false;
};

}  // namespace

std::vector<Sheet> read_xlsx(XmlPackage& package, const SheetFilter& is_wanted) {
  return XlsxReader(package).read(is_wanted);
}

}  // namespace dagweft
