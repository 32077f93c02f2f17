#pragma once

#include <dagweft/lsp/analysis/workspace.hpp>

namespace dagweft::lsp {

/// Writes spans as the protocol's ranges. It must not outlive an edit of a buffer.
class Locator {
 public:
  explicit Locator(Workspace& workspace) : workspace_(workspace) {}

  Json position(const Span& span, uint32_t offset);
  Json range(const Span& span);
  /// Throws an Error for a file of the standard library whose copy cannot be written.
  Json location(const Span& span);
  Json text_edit(const Span& span, std::string_view text);
  /// The edits may be of several files, and must not overlap.
  Json workspace_edit(const std::vector<Fix>& edits);

 private:
  struct File {
    LineIndex lines;
    bool has_mark;
    std::string uri;  ///< Empty until it is needed.
  };

  File& file_of(const Span& span);
  const std::string& uri_of(const Span& span);

  Workspace& workspace_;
  std::map<std::shared_ptr<const Source>, File> files_;
};

/// Throws an RpcError unless that is a position of the protocol.
TextPosition read_position(const Json& position);

}  // namespace dagweft::lsp
