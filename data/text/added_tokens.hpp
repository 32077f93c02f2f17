#pragma once

#include <map>

#include <dagweft/data/text/normalizer.hpp>
#include <dagweft/data/text/pre_tokenizer.hpp>
#include <dagweft/data/text/subwords.hpp>

namespace dagweft::tokenizers {

struct AddedToken {
  std::string content;
  bool is_special = false;
  bool is_normalized = false;   ///< It is looked for after the text has been normalized.
  bool is_single_word = false;  ///< It does not count within a word.
  bool strips_left = false;     ///< It takes the white space before it.
  bool strips_right = false;
};

/// Tokens that are taken out of a text whole, before the rest is cut into words.
class AddedTokens {
 public:
  AddedTokens(const Json& list, const TokenTable& table, const Normalizer& normalizer);

  const std::map<int32_t, AddedToken>& by_id() const { return tokens_; }

  /// Goes through a text as it was written, or a normalized one. Appends each token's id, and hands
  /// on what lies between them.
  void split(Word text, bool is_normalized, Ids& ids, const OnWord& on_rest) const;

 private:
  std::map<int32_t, AddedToken> tokens_;
  std::array<Trie, 2> tries_;  ///< By `is_normalized`.
};

}  // namespace dagweft::tokenizers
