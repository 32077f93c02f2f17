#pragma once

#include <array>
#include <functional>

#include <dagweft/data/text/section.hpp>
#include <dagweft/data/text/trie.hpp>

// What a `tokenizer.json` calls its model: the tokens, and the way to cut a word into them.

namespace dagweft::tokenizers {

using Ids = std::vector<int32_t>;

class TokenTable {
 public:
  /// `{token: id}`, or `[[token, score]]` in the order of the ids.
  explicit TokenTable(const Json& vocab);

  /// How many tokens it lists. Their ids may have gaps.
  int32_t count() const { return count_; }
  /// One more than the largest id.
  int32_t size() const { return static_cast<int32_t>(tokens_.size()); }
  const std::string& token(int32_t id) const { return tokens_[id]; }
  const Trie& trie() const { return trie_; }
  /// Throws an Error at `span` if there is no such token.
  int32_t id_of(std::string_view token, const Span& span) const;
  /// Appends the tokens such as `<0x41>` that spell the text, if it has them all.
  bool append_bytes(std::string_view text, Ids& ids) const;

 private:
  int32_t count_ = 0;
  std::vector<std::string> tokens_;
  Trie trie_;
  std::array<std::optional<int32_t>, 256> byte_ids_;
};

struct SubwordModel {
  /// Appends the ids of a word. It refers to the table that the model was made with.
  std::function<void(std::string_view word, Ids& ids)> encode;
  std::optional<int32_t> unknown_id;
};

SubwordModel subword_model(const Section& model, const TokenTable& table);
SubwordModel bpe_model(const Section& model, const TokenTable& table);
SubwordModel unigram_model(const Section& model, const TokenTable& table);

}  // namespace dagweft::tokenizers
