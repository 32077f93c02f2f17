#pragma once

#include <optional>

#include <dagweft/lsp/text/tokens.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft::lsp {

/// A larger file that is not JSON gets its first fault, and no more.
inline constexpr size_t max_recovered_bytes = size_t{16} << 20;

/// What can be made of a text that may be half written.
struct Syntax {
  std::shared_ptr<const Source> source;  ///< Without a byte order mark.
  Json root;                             ///< Null if nothing can.
  Diagnostics faults;
  /// Values that are malformed or unfinished. What the validator says of one as a whole follows
  /// from a fault above.
  std::vector<Span> unfinished;
};

/// For valid JSON, the root is just what `parse_json` gives.
Syntax read_syntax(Source source);

/// What is being typed at some offset.
struct Caret {
  uint32_t holder = 0;             ///< Where the object or list around it begins.
  bool is_key = false;             ///< Otherwise it is an item, or the value of `key`.
  bool has_colon = false;          ///< After the key.
  std::optional<std::string> key;  ///< Of the member that it is the key or the value of.
  Token token;                     ///< An empty word, where nothing is typed yet.
};

/// Nothing outside all brackets.
std::optional<Caret> caret_at(const Syntax& syntax, uint32_t offset);

}  // namespace dagweft::lsp
