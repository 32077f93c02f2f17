#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Free text as a bag of hashed n-grams. Stored weights depend on every detail of these functions.

namespace dagweft {

/// Whether a character parts words, continues one, or is one by itself.
enum class CharacterRole { space, letter, alone };
CharacterRole role_in_words(char32_t character);

/// A word of more digits than this becomes as many zeros.
inline constexpr size_t most_digits_in_word = 4;

/// In small letters: each word, each punctuation mark or symbol, and each character of a script
/// that has no spaces. A run of digits beyond four is too rare to learn, and so stands for its
/// length.
std::vector<std::string> split_into_words(std::string_view text);

/// The hashes of the distinct runs of up to `longest` words, the single words first. The text's
/// start and end count as words in longer runs.
std::vector<uint64_t> hashed_ngrams(std::string_view text, int64_t longest);

}  // namespace dagweft
