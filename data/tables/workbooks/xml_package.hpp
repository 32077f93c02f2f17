#pragma once

#include <map>

#include <dagweft/data/tables/workbooks/sheet.hpp>
#include <dagweft/data/zip_file.hpp>

namespace dagweft {

/// An element's start. Its name and those of its attributes are without their prefixes.
class XmlElement {
 public:
  XmlElement(const WorkbookFile& file, std::string_view name, const char** attributes)
      : file_(file), name_(name), attributes_(attributes) {}

  std::string_view name() const { return name_; }
  /// The first attribute of that name; empty if there is none.
  std::string_view operator[](std::string_view attribute) const;
  /// Of an attribute that holds a whole number from 0.
  int64_t count(std::string_view attribute, int64_t fallback) const;
  bool is_set(std::string_view attribute) const;

 private:
  const WorkbookFile& file_;
  std::string_view name_;
  const char** attributes_;
};

struct XmlHandlers {
  std::function<void(const XmlElement&)> on_start;
  std::function<void(std::string_view name)> on_end = [](std::string_view) {};
  /// An element's text may come in several pieces.
  std::function<void(std::string_view text)> on_text = [](std::string_view) {};
};

/// A ZIP archive of XML files, as `.xlsx` and `.ods` files are.
class XmlPackage {
 public:
  explicit XmlPackage(WorkbookFile& file);

  WorkbookFile& file() const { return file_; }
  bool has(const std::string& part) const;
  /// Unpacks the part as it goes, so its XML is never in memory as a whole.
  void parse(const std::string& part, const XmlHandlers& handlers);
  /// The number that is the whole of that text. Anything else means that the file is damaged.
  double number_in(std::string_view text) const;

 private:
  WorkbookFile& file_;
  ZipFile zip_;
  std::map<std::string, ZipMember> members_;
};

}  // namespace dagweft
