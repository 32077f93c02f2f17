#pragma once

#include <compare>
#include <string_view>

#include <dagweft/support/source.hpp>

namespace dagweft::lsp {

/// Where a span begins. Places compare equal across readings of one file. The span's source must
/// outlive it.
struct Place {
  Place(const Span& span) : offset(span.begin) {
    if (span) file = span.source->name;
  }
  auto operator<=>(const Place& other) const = default;

  uint32_t offset;
  std::string_view file;
};

inline bool lies_in(const Span& span, std::string_view file) {
  return span && span.source->name == file;
}

inline bool contains(const Span& outer, const Span& inner) {
  return outer && lies_in(inner, outer.source->name) && outer.begin <= inner.begin &&
         inner.end <= outer.end;
}

}  // namespace dagweft::lsp
