#include <dagweft/data/text/subwords.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace dagweft::tokenizers {
namespace {

std::vector<Trie::Entry> entries_in(const Json& vocab) {
  std::vector<Trie::Entry> entries;
  if (vocab.is_object()) {
    for (const Member& member : vocab.object()) {
      Json token = member.key;
      token.span = member.key_span;
      token_in(token);
      entries.push_back({member.key, id_in(member.value)});
    }
    return entries;
  }
  for (const Json& item : list_in(vocab)) {
    entries.push_back({token_in(pair_in(item)[0]), static_cast<int32_t>(entries.size())});
  }
  return entries;
}

/// Takes the longest token again and again. A word in which that fails is unknown as a whole.
SubwordModel word_piece_model(const Section& model, const TokenTable& table) {
  const int32_t unknown = table.id_of(model.text("unk_token", "[UNK]"), model.span());
  const auto encode = [&table, unknown, prefix = model.text("continuing_subword_prefix", "##"),
                       longest = model.count("max_input_chars_per_word", 100)](
                          std::string_view word, Ids& ids) {
    const size_t before = ids.size();
    std::string_view rest = word;
    const bool is_too_long = std::ranges::count_if(word, starts_character) > longest;
    while (!rest.empty() && !is_too_long) {
      const Trie::Entry match =
          table.trie().longest_match(rest.size() < word.size() ? prefix : std::string_view(), rest);
      if (match.token.empty()) break;
      ids.push_back(match.id);
      rest.remove_prefix(match.token.size());
    }
    if (rest.empty()) return;
    ids.resize(before);
    ids.push_back(unknown);
  };
  return {encode, unknown};
}

/// Early files leave it out.
std::string model_type(const Section& model) {
  if (!model["type"].is_null()) return model.type();
  if (!model["merges"].is_null()) return "BPE";
  if (model["vocab"].is_list()) return "Unigram";
  return model["max_input_chars_per_word"].is_null() ? "WordLevel" : "WordPiece";
}

}  // namespace

TokenTable::TokenTable(const Json& vocab) {
  std::vector<Trie::Entry> entries = entries_in(vocab);
  if (entries.empty()) throw Error(Code::data, "the tokenizer has no tokens", vocab.span);
  count_ = static_cast<int32_t>(entries.size());
  tokens_.resize(std::ranges::max(entries, {}, &Trie::Entry::id).id + 1);
  for (const Trie::Entry& entry : entries) tokens_[entry.id] = entry.token;
  trie_ = Trie(std::move(entries));
  for (size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    byte_ids_[byte] = trie_.find(fmt::format("<0x{:02X}>", byte));
  }
}

int32_t TokenTable::id_of(std::string_view token, const Span& span) const {
  if (const std::optional<int32_t> id = trie_.find(token)) return *id;
  throw Error(Code::data, fmt::format("the tokenizer's `vocab` lacks `{}`", token), span);
}

bool TokenTable::append_bytes(std::string_view text, Ids& ids) const {
  const auto has_token = [&](unsigned char byte) { return byte_ids_[byte].has_value(); };
  if (!std::ranges::all_of(text, has_token)) return false;
  for (const unsigned char byte : text) ids.push_back(*byte_ids_[byte]);
  return true;
}

SubwordModel subword_model(const Section& model, const TokenTable& table) {
  const std::string type = model_type(model);
  if (type == "WordPiece") return word_piece_model(model, table);
  if (type == "BPE") return bpe_model(model, table);
  if (type == "Unigram") return unigram_model(model, table);
  throw Error(Code::data, fmt::format("the tokenizer's model `{}` is not supported", type),
              model.span(), "`WordPiece`, `BPE` and `Unigram` are");
}

}  // namespace dagweft::tokenizers
