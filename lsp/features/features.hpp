#pragma once

#include <dagweft/lsp/features/locator.hpp>

// The answers to the editor's requests. Each is the protocol's result, or null if there is none.

namespace dagweft::lsp {

/// A request about an open file that is dagweft's.
struct Request {
  /// Of the parameter `position`.
  uint32_t offset() const;
  /// Of the parameter `range`.
  Span span() const;
  /// The name at `offset`.
  std::optional<Mention> mention() const;
  /// The protocol's `MarkupContent`.
  Json markup(std::string markdown) const;

  Workspace& workspace;
  Buffer& buffer;
  Analysis& analysis;
  Locator& locator;
  const Json& params;
  bool shows_markdown;
};

/// The protocol's diagnostics of a file, with those that show only where an open model uses it.
Json::List diagnostics_of(Buffer& buffer, Workspace& workspace, Locator& locator);

Json quick_fixes(const Request& request);
Json inlay_hints(const Request& request);
Json hover(const Request& request);
Json completion(const Request& request);
Json definition(const Request& request);
Json references(const Request& request);
Json outline(const Request& request);
Json formatting(const Request& request);
/// These two throw an Error that says why a name cannot change.
Json prepare_rename(const Request& request);
Json rename_symbol(const Request& request);

}  // namespace dagweft::lsp
