#pragma once

#include <functional>
#include <memory>

#include <dagweft/data/text/section.hpp>

namespace dagweft::tokenizers {

/// Is told the bytes from `begin` to `end` of each match, in order.
using OnMatch = std::function<void(size_t begin, size_t end)>;
/// Finds the matches in a text. Any number of threads may call one at once.
using Pattern = std::function<void(std::string_view text, const OnMatch& on_match)>;

/// Each character that passes the test is a match.
Pattern character_pattern(bool (*test)(char32_t));
Pattern literal_pattern(std::string literal);
/// The class of characters that make words, for `Whitespace` and added tokens.
inline constexpr std::string_view word_class =
    R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])";
/// For an expression of our own, which is known to take linear time.
Pattern regex_pattern(std::string_view expression);
/// `{"String": ...}` or `{"Regex": ...}`. Such a pattern throws an Error if it takes too many
/// steps.
Pattern pattern_in(const Json& json);

/// Throws an Error if a text that the tokenizer rewrites has grown past its limit.
void require_within(size_t size, size_t limit);
/// That limit, for a text of this size.
inline size_t growth_limit(size_t size) { return (64 * size) + (4 * max_token_bytes); }

std::string replace_matches(std::string_view text, const Pattern& pattern, std::string_view content,
                            size_t limit);

}  // namespace dagweft::tokenizers
