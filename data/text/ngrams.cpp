#include <dagweft/data/text/ngrams.hpp>

#include <algorithm>
#include <unordered_set>

#include <dagweft/data/files.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft {
namespace {

/// Thai to Myanmar, and all from the arrows on but Hangul: symbols, Chinese, Japanese and emoji.
bool stands_alone(char32_t character) {
  const bool is_hangul = character >= 0xAC00 && character < 0xD7B0;
  return (character >= 0x0E00 && character < 0x10A0) || (character >= 0x2190 && !is_hangul) ||
         tokenizers::is_punctuation(character);
}

}  // namespace

CharacterRole role_in_words(char32_t character) {
  if (tokenizers::is_white_space(character) || tokenizers::is_control(character))
    return CharacterRole::space;
  return stands_alone(character) ? CharacterRole::alone : CharacterRole::letter;
}

std::vector<std::string> split_into_words(std::string_view text) {
  using namespace tokenizers;
  std::vector<std::string> words;
  bool is_in_word = false;
  const std::string normal = in_normal_form(repaired_utf8(text), NormalForm::nfkc);
  for_each_character(normal, [&](char32_t character, std::string_view) {
    const CharacterRole role = role_in_words(character);
    const bool is_space = role == CharacterRole::space;
    const bool is_letter = role == CharacterRole::letter;
    if (!is_space && !(is_letter && is_in_word)) words.emplace_back();
    if (!is_space) append_lower_case(words.back(), character);
    is_in_word = is_letter;
  });
  for (std::string& word : words) {
    if (word.size() > most_digits_in_word &&
        word.find_first_not_of("0123456789") == std::string::npos)
      std::ranges::fill(word, '0');
  }
  return words;
}

std::vector<uint64_t> hashed_ngrams(std::string_view text, int64_t longest) {
  std::vector<std::string> words = split_into_words(text);
  if (words.empty()) return {};
  words.insert(words.begin(), " ");
  words.emplace_back(" ");
  std::vector<uint64_t> found;
  std::unordered_set<uint64_t> seen;
  // For each first word, the hash of the run that has grown from it so far.
  std::vector<uint64_t> runs(words.size());
  for (int64_t length = 1; length <= longest; ++length) {
    for (int64_t first = 0; first + length <= std::ssize(words); ++first) {
      const std::string& last = words[first + length - 1];
      runs[first] = hash_bytes(last, runs[first]);
      const bool is_only_an_end = length == 1 && last == " ";
      if (!is_only_an_end && seen.insert(runs[first]).second) found.push_back(runs[first]);
    }
  }
  return found;
}

}  // namespace dagweft
