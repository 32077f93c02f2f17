// Byte-pair encoding: a word starts as its characters, and neighbours merge in the order learnt.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <dagweft/data/text/subwords.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft::tokenizers {
namespace {

/// `"a b"`, or `["a", "b"]`.
std::pair<std::string_view, std::string_view> halves_in(const Json& merge) {
  if (!merge.is_text()) return {token_in(pair_in(merge)[0]), token_in(pair_in(merge)[1])};
  const std::string_view text = merge.text();
  if (std::ranges::count(text, ' ') != 1) {
    throw Error(Code::data, "a merge must be two tokens with a space between them", merge.span);
  }
  return {text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1)};
}

class BytePairEncoding {
 public:
  BytePairEncoding(const Section& model, const TokenTable& table)
      : table_(table),
        prefix_(model.text("continuing_subword_prefix", "")),
        suffix_(model.text("end_of_word_suffix", "")),
        fuses_unknown_(model.flag("fuse_unk", false)),
        falls_back_(model.flag("byte_fallback", false)),
        takes_whole_words_(model.flag("ignore_merges", false)) {
    const Json& dropout = model["dropout"];
    if (!dropout.is_null() && (!dropout.is_number() || dropout.number() != 0)) {
      throw Error(Code::data, "`dropout` in a tokenizer is not supported", dropout.span);
    }
    const Json& unknown = model["unk_token"];
    if (!unknown.is_null()) unknown_ = table.id_of(token_in(unknown), unknown.span);
    const Json::List& merges = list_in(model.required("merges"));
    merges_.reserve(merges.size());
    for (size_t rank = 0; rank < merges.size(); ++rank) add_merge(merges[rank], rank);
  }

  std::optional<int32_t> unknown() const { return unknown_; }

  void operator()(std::string_view word, Ids& ids) const {
    if (const auto whole = takes_whole_words_ ? table_.trie().find(word) : std::nullopt) {
      return ids.push_back(*whole);
    }
    const size_t first = ids.size();
    append_characters(word, ids);
    merge_all(std::span(ids).subspan(first));
    ids.erase(std::remove(ids.begin() + static_cast<ptrdiff_t>(first), ids.end(), gone), ids.end());
  }

 private:
  static constexpr int32_t gone = -1;

  struct Merge {
    uint32_t rank;
    int32_t id;
  };
  /// A merge of the symbol at `left` with the next, which is stale if either has changed since.
  struct Candidate {
    uint32_t rank;
    int32_t left;
    int32_t id;

    auto operator<=>(const Candidate&) const = default;
  };
  struct Neighbours {
    int32_t previous;
    int32_t next;
  };

  static uint64_t key_of(int32_t left, int32_t right) {
    return static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right);
  }

  void add_merge(const Json& merge, uint32_t rank) {
    if (merge.is_text() && merge.text().starts_with("#version")) return;
    const auto [left, right] = halves_in(merge);
    const uint64_t key = key_of(table_.id_of(left, merge.span), table_.id_of(right, merge.span));
    const std::string_view tail = right.substr(std::min(prefix_.size(), right.size()));
    merges_[key] = {rank, table_.id_of(std::string(left).append(tail), merge.span)};
  }

  /// A character that has no token is spelt in bytes, or is unknown, or else is left out.
  void append_characters(std::string_view word, Ids& ids) const {
    bool owes_unknown = false;
    std::string spelt;
    for_each_character(word, [&](char32_t /*character*/, std::string_view token) {
      if (!prefix_.empty() || !suffix_.empty()) {
        spelt = token.begin() == word.begin() ? "" : prefix_;
        token = spelt.append(token).append(token.end() == word.end() ? suffix_ : "");
      }
      const std::optional<int32_t> id = table_.trie().find(token);
      if (!id && falls_back_ && table_.append_bytes(token, ids)) return;
      if (owes_unknown && (id || !fuses_unknown_)) ids.push_back(*unknown_);
      owes_unknown = !id && unknown_;
      if (id) ids.push_back(*id);
    });
    if (owes_unknown) ids.push_back(*unknown_);
  }

  /// With a heap, since some tokenizers take a whole text as one word.
  void merge_all(std::span<int32_t> symbols) const {
    const auto count = static_cast<int32_t>(symbols.size());
    thread_local std::vector<Neighbours> links;
    thread_local std::vector<Candidate> heap;
    const auto merge_at = [&](int32_t left) -> const Merge* {
      if (left < 0 || symbols[left] == gone || links[left].next == count) return nullptr;
      const auto found = merges_.find(key_of(symbols[left], symbols[links[left].next]));
      return found == merges_.end() ? nullptr : &found->second;
    };
    const auto propose = [&](int32_t left) {
      const Merge* merge = merge_at(left);
      if (!merge) return;
      heap.push_back({merge->rank, left, merge->id});
      std::ranges::push_heap(heap, std::greater());
    };
    links.clear();
    heap.clear();
    for (int32_t at = 0; at < count; ++at) links.push_back({at - 1, at + 1});
    for (int32_t at = 0; at < count; ++at) propose(at);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, std::greater());
      const auto [rank, left, id] = heap.back();
      heap.pop_back();
      if (const Merge* merge = merge_at(left); !merge || merge->id != id) continue;
      const int32_t right = std::exchange(links[left].next, links[links[left].next].next);
      symbols[left] = id;
      symbols[right] = gone;
      if (links[left].next < count) links[links[left].next].previous = left;
      propose(links[left].previous);
      propose(left);
    }
  }

  const TokenTable& table_;
  std::string prefix_;
  std::string suffix_;
  bool fuses_unknown_;
  bool falls_back_;
  bool takes_whole_words_;
  std::optional<int32_t> unknown_;
  std::unordered_map<uint64_t, Merge> merges_;
};

}  // namespace

SubwordModel bpe_model(const Section& model, const TokenTable& table) {
  BytePairEncoding encoding(model, table);
  const std::optional<int32_t> unknown = encoding.unknown();
  return {std::move(encoding), unknown};
}

}  // namespace dagweft::tokenizers
