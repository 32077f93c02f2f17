#pragma once

#include <span>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// How a list or an object is broken into lines.
enum class LineBreaks {
  never,
  if_too_long,  ///< Then it has an item a line.
  filled,       ///< If it is too long, each line takes as many items as fit.
  always,
};

/// The keys that lead to a value. That of a list's item is empty.
using KeyPath = std::span<const std::string_view>;

struct JsonLayout {
  LineBreaks (*breaks)(KeyPath path, const Json& value);
  /// Copies keys, texts and numbers from their spans, so the JSON must be just as it was parsed.
  bool keeps_spelling = false;
};

/// Ends with a newline.
std::string lay_out(const Json& json, const JsonLayout& layout);

/// Of anything but a list or an object.
std::string scalar_to_string(const Json& json);

}  // namespace dagweft
