#include <dagweft/data/tables/workbooks/xml_package.hpp>

#include <algorithm>
#include <charconv>
#include <exception>

#include <expat.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft {
namespace {

constexpr size_t xml_block_bytes = 1 << 18;
constexpr int max_xml_depth = 256;

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

/// The names of parts ignore case, and some writers on Windows use its slash.
std::string part_key(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return lower_case(name.substr(name.starts_with('/')));
}

template <class Number>
Number whole_text_as(const WorkbookFile& file, std::string_view text) {
  text = trimmed(text);
  strip_prefix(text, {"+"});
  Number value{};
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || end != text.data() + text.size()) throw file.damaged();
  return value;
}

class XmlParser {
 public:
  XmlParser(const WorkbookFile& file, const XmlHandlers& handlers)
      : file_(file), handlers_(handlers), parser_(XML_ParserCreate(nullptr), XML_ParserFree) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), callback<&XmlParser::start>, callback<&XmlParser::end>);
    XML_SetCharacterDataHandler(parser_.get(), callback<&XmlParser::text>);
    XML_SetEntityDeclHandler(parser_.get(), callback<&XmlParser::refuse_entity>);
  }

  void feed(std::string_view bytes, bool is_last) {
    const auto status =
        XML_Parse(parser_.get(), bytes.data(), static_cast<int>(bytes.size()), is_last);
    if (fault_) std::rethrow_exception(fault_);
    if (XML_GetErrorCode(parser_.get()) == XML_ERROR_NO_MEMORY) throw std::bad_alloc();
    if (status != XML_STATUS_OK) throw file_.damaged();
  }

 private:
  /// An exception must not pass through Expat, which is C.
  template <auto member, class... Arguments>
  static void callback(void* data, Arguments... arguments) {
    XmlParser& self = *static_cast<XmlParser*>(data);
    try {
      if (!self.fault_) (self.*member)(arguments...);
    } catch (...) {
      self.fault_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  void start(const char* name, const char** attributes) {
    if (++depth_ > max_xml_depth) throw file_.damaged();
    handlers_.on_start({file_, without_prefix(name), attributes});
  }

  void end(const char* name) {
    --depth_;
    handlers_.on_end(without_prefix(name));
  }

  void text(const char* start, int size) { handlers_.on_text({start, static_cast<size_t>(size)}); }

  /// No spreadsheet declares entities, and they could multiply the text past the file's limit.
  void refuse_entity(const char*, int, const char*, int, const char*, const char*, const char*,
                     const char*) {
    throw file_.damaged();
  }

  const WorkbookFile& file_;
  const XmlHandlers& handlers_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_;
  std::exception_ptr fault_;
  int depth_ = 0;
};

}  // namespace

std::string_view XmlElement::operator[](std::string_view attribute) const {
  for (const char** pair = attributes_; *pair; pair += 2) {
    if (without_prefix(pair[0]) == attribute) return pair[1];
  }
  return {};
}

int64_t XmlElement::count(std::string_view attribute, int64_t fallback) const {
  const std::string_view text = (*this)[attribute];
  return text.empty() ? fallback : whole_text_as<uint32_t>(file_, text);
}

bool XmlElement::is_set(std::string_view attribute) const {
  return is_any_of((*this)[attribute], {"1", "true"});
}

XmlPackage::XmlPackage(WorkbookFile& file)
    : file_(file), zip_(file.name(), file.bytes(), "a workbook") {
  for (const ZipMember& member : zip_.members()) members_[part_key(member.name)] = member;
}

bool XmlPackage::has(const std::string& part) const { return members_.contains(part_key(part)); }

void XmlPackage::parse(const std::string& part, const XmlHandlers& handlers) {
  if (!has(part)) throw file_.damaged();
  const ZipMember& member = members_.at(part_key(part));
  file_.count_unpacked(std::max(member.size, member.packed_size));
  const ZipFile::Reader append_to = zip_.reader(member);
  XmlParser parser(file_, handlers);
  std::string block;
  for (bool has_more = true; has_more; block.clear()) {
    has_more = append_to(block, xml_block_bytes);
    parser.feed(block, !has_more);
  }
}

double XmlPackage::number_in(std::string_view text) const {
  return whole_text_as<double>(file_, text);
}

}  // namespace dagweft
