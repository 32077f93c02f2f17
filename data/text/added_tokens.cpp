#include <dagweft/data/text/added_tokens.hpp>

#include <deque>
#include <utility>

#include <dagweft/data/text/pattern.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft::tokenizers {
namespace {

AddedToken added_token_in(const Section& section) {
  const bool is_special = section.flag("special", false);
  return {.content = token_in(section.required("content")),
          .is_special = is_special,
          .is_normalized = section.flag("normalized", !is_special),
          .is_single_word = section.flag("single_word", false),
          .strips_left = section.flag("lstrip", false),
          .strips_right = section.flag("rstrip", false)};
}

/// Whether the character that holds the byte at that place can be part of a word.
bool is_in_word(std::string_view text, size_t at) {
  static const Pattern word_character = regex_pattern(word_class);
  while (!starts_character(text[at])) --at;
  bool matches = false;
  word_character(text.substr(at, character_size(text[at])),
                 [&](size_t, size_t) { matches = true; });
  return matches;
}

bool stands_alone(std::string_view text, size_t begin, size_t end) {
  return (begin == 0 || !is_in_word(text, begin - 1)) &&
         (end == text.size() || !is_in_word(text, end));
}

}  // namespace

AddedTokens::AddedTokens(const Json& list, const TokenTable& table, const Normalizer& normalizer) {
  if (list.is_null()) return;
  // As in Hugging Face's library, new tokens are numbered in order, whatever ids the file states.
  std::map<std::string, int32_t> new_ids;
  for (const Json& item : list_in(list)) {
    AddedToken token = added_token_in(Section(item));
    if (token.content.empty()) continue;
    std::optional<int32_t> id = table.trie().find(token.content);
    if (!id) id = new_ids.emplace(token.content, table.count() + new_ids.size()).first->second;
    tokens_[*id] = std::move(token);
  }
  std::deque<std::string> normalized;
  std::array<std::vector<Trie::Entry>, 2> entries;
  for (const auto& [id, token] : tokens_) {
    if (token.is_normalized) normalized.push_back(normalizer(token.content));
    const std::string& sought = token.is_normalized ? normalized.back() : token.content;
    require_within(sought.size(), 4 * token.content.size() + 64);
    entries[token.is_normalized].push_back({sought, id});
  }
  tries_ = {Trie(std::move(entries[0])), Trie(std::move(entries[1]))};
}

void AddedTokens::split(Word text, bool is_normalized, Ids& ids, const OnWord& on_rest) const {
  size_t done = 0;
  const auto hand_on = [&](std::string_view rest) {
    if (!rest.empty()) on_rest({rest, text.starts_text && done == 0});
  };
  for (size_t at = 0; at < text.text.size();) {
    const auto [found, id] = tries_[is_normalized].longest_match("", text.text.substr(at));
    const size_t begin =
        std::exchange(at, at + std::max(found.size(), character_size(text.text[at])));
    if (found.empty()) continue;
    const AddedToken& token = tokens_.at(id);
    if (token.is_single_word && !stands_alone(text.text, begin, at)) continue;
    const std::string_view before = text.text.substr(done, begin - std::min(begin, done));
    hand_on(token.strips_left ? without_trailing_space(before) : before);
    ids.push_back(id);
    if (!token.strips_right) {
      done = at;
    } else if (at > done) {
      done = text.text.size() - without_leading_space(text.text.substr(at)).size();
    }
  }
  hand_on(text.text.substr(done));
}

}  // namespace dagweft::tokenizers
