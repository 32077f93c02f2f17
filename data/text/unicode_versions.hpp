#pragma once

// Hugging Face's tokenizers take some properties from old versions of Unicode, and models were
// trained with the ids that follow from those. This is where they differ from today's.

namespace dagweft::tokenizers {

/// Whether it became punctuation, a nonspacing mark or a format character after Unicode 8.
bool has_late_category(char32_t character);
/// Whether it became a mark, or got a decomposition, after Unicode 9.
bool is_late_for_normal_forms(char32_t character);
/// Whether it became a mark after Unicode 16, so that it does not join the grapheme before it.
bool is_late_for_graphemes(char32_t character);

/// Each is true of the few characters that have since left that category.
bool was_punctuation(char32_t character);
bool was_nonspacing_mark(char32_t character);
bool was_mark(char32_t character);

}  // namespace dagweft::tokenizers
