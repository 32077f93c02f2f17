#pragma once

#include <dagweft/interop/export/tables/operators.hpp>

// Text as one int64 vector of code points. What Unicode says of them is tabulated from the
// functions that `predict` uses, so the file agrees with it whichever version of Unicode the caller
// has.

namespace dagweft::interop::exporter {

/// The characters of all the texts in NFKC, with a 0 before and after each text. They must be valid
/// UTF-8. A space or a 0 in a text becomes a tab.
OnnxValue normal_characters(const OnnxValue& texts);

/// A vector in which each element of another has become one or more.
struct Expansion {
  OnnxValue values;
  OnnxValue sources;  ///< For each, the place of the element that it comes from.
};

/// Of each, its `CharacterRole`.
OnnxValue character_roles(const OnnxValue& characters);
Expansion in_lower_case(const OnnxValue& characters);
Expansion utf8_bytes(const OnnxValue& characters);

// Between UTF-8 and code points, for making tables.
std::u32string characters_of(std::string_view text);
std::string text_of(std::u32string_view characters);

}  // namespace dagweft::interop::exporter
