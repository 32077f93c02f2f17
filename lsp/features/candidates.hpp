#pragma once

#include <dagweft/lsp/analysis/analysis.hpp>

namespace dagweft::lsp {

/// Something that may be written at a place.
struct Candidate {
  /// The protocol's numbers, which choose an icon.
  enum class Kind { op = 3, tensor = 6, block = 7, key = 10, word = 20, file = 17, var = 21 };

  std::string text;
  Kind kind;
  std::string detail;   ///< One line.
  std::string doc;      ///< Markdown.
  bool is_text = true;  ///< Otherwise it is written without quotes.
};

/// The likeliest come first.
using Candidates = std::vector<Candidate>;

/// The keys that the object may have, whether or not it has them.
Candidates key_candidates(const Holder& holder, Analysis& analysis);
/// `typed` is the part of the value that stands before the caret.
Candidates value_candidates(const Slot& slot, std::string_view typed, Analysis& analysis);
/// Each with its `$`.
Candidates var_candidates(const Slot& slot);

}  // namespace dagweft::lsp
