#pragma once

#include <dagweft/lsp/analysis/analysis.hpp>
#include <dagweft/lsp/text/lines.hpp>

namespace dagweft::lsp {

/// A file that is open in the editor.
struct Buffer {
  std::string uri;
  std::string name;            ///< Of its source: its real path, `std:NAME`, or else its URI.
  std::filesystem::path path;  ///< As the editor has it; empty if it is no file.
  Json version;
  EditedText text;

  // These are dropped when they are out of date.
  std::shared_ptr<const Syntax> syntax;
  std::unique_ptr<Analysis> analysis;
  /// Freeing a large graph takes a while, so that waits until the new faults have been sent.
  std::unique_ptr<Analysis> outdated;

  /// Whether it was edited, or a file that it reads was, since its faults were last sent.
  bool is_due = true;
  bool was_edited = true;
  bool shows_hints = false;
  Json sent_faults;

  /// Sources lack the byte order mark, which the editor counts.
  size_t mark_size() const {
    return text.text().starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  }
};

/// The open files, and those that they read from the disk.
class Workspace {
 public:
  /// Copies of the standard library's files are written to that folder, for the editor to open.
  explicit Workspace(std::filesystem::path standard_folder)
      : standard_folder_(std::move(standard_folder)) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  /// Replaces a buffer of the same file.
  Buffer& open(const std::string& uri, std::string text);
  /// To be called after its text has changed.
  void touch(Buffer& buffer);
  void close(Buffer& buffer);
  /// Touches the buffers that read a file which has changed on the disk.
  void notice_disk_changes();
  /// Whether there is any file that could.
  bool reads_disk() const { return !disk_.empty(); }

  std::map<std::string, Buffer, std::less<>>& buffers() { return buffers_; }
  Buffer* find(const std::string& uri);
  Buffer* named(std::string_view name);
  Analysis& analysis(Buffer& buffer);
  /// The file of that name must be open.
  Analysis& analysis(const std::string& name) { return analysis(buffers_.at(name)); }
  /// The analyses of the other open files that read this one.
  std::vector<Analysis*> users_of(const Buffer& buffer);

  /// For the standard library it writes the copy, and throws an Error if it cannot.
  std::string uri_of(const Source& source);
  const std::filesystem::path& standard_folder() const { return standard_folder_; }

  /// Those that the editor has opened, which a rename searches.
  std::vector<std::filesystem::path> folders;

 private:
  struct DiskFile {
    std::string stamp;  ///< Changes with the file.
    std::shared_ptr<const Syntax> syntax;
  };

  std::string name_of(const std::string& uri) const;
  static const std::shared_ptr<const Syntax>& syntax_of(Buffer& buffer);
  std::shared_ptr<const Syntax> load(const std::filesystem::path& file);
  void drop_readers_of(const std::filesystem::path& file);

  std::filesystem::path standard_folder_;
  std::map<std::string, Buffer, std::less<>> buffers_;  ///< By name.
  std::map<std::filesystem::path, DiskFile> disk_;
};

}  // namespace dagweft::lsp
