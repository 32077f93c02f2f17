// Unigram: of all ways to cut a word, the one whose tokens' scores have the greatest sum.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <dagweft/data/text/subwords.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft::tokenizers {
namespace {

/// Hugging Face divides a number's digits by a power of ten, which rounds twice. The last bit
/// decides between cuts that have the same tokens in another order, as in a row of dots.
double score_in(const Json& json) {
  if (!json.is_number()) throw Error(Code::data, "a token's score must be a number", json.span);
  std::string digits =
      json.span.source->text.substr(json.span.begin, json.span.end - json.span.begin);
  const size_t point = digits.find('.');
  if (point == std::string::npos) return json.number();
  digits.erase(point, 1);
  int64_t whole = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), whole);
  if (fault != std::errc() || *end != '\0') return json.number();
  return static_cast<double>(whole) / std::pow(10.0, digits.size() - point);
}

class Unigram {
 public:
  Unigram(const Section& model, const TokenTable& table)
      : table_(table), falls_back_(model.flag("byte_fallback", false)) {
    constexpr double unknown_penalty = 10;
    for (const Json& item : list_in(model["vocab"])) scores_.push_back(score_in(item.list()[1]));
    unknown_score_ = std::ranges::min(scores_) - unknown_penalty;
    if (model["unk_id"].is_null()) return;
    unknown_ = id_in(model["unk_id"]);
    if (*unknown_ < table.size()) return;
    throw Error(Code::data, "`unk_id` is not in the tokenizer's `vocab`", model["unk_id"].span);
  }

  std::optional<int32_t> unknown() const { return unknown_; }

  void operator()(std::string_view word, Ids& ids) const {
    thread_local std::vector<Cut> best;
    find_best_cuts(word, best);
    const auto first = std::ssize(ids);
    for (size_t end = word.size(); end > 0;) {
      size_t begin = best[end].begin;
      if (best[end].id == unknown_) {
        while (begin > 0 && best[begin].id == unknown_) begin = best[begin].begin;
        append_unknown_reversed(word.substr(begin, end - begin), ids);
      } else {
        ids.push_back(best[end].id);
      }
      end = begin;
    }
    std::reverse(ids.begin() + first, ids.end());
  }

 private:
  /// The best way to cut a start of the word, by its last token.
  struct Cut {
    double score = 0;
    uint32_t begin = 0;
    int32_t id = -1;
  };

  /// Viterbi's algorithm.
  void find_best_cuts(std::string_view word, std::vector<Cut>& best) const {
    best.assign(word.size() + 1, {});
    for (uint32_t at = 0; at < word.size(); at += character_size(word[at])) {
      const auto offer = [&](size_t size, int32_t id, double score) {
        const Cut cut{best[at].score + score, at, id};
        if (best[at + size].id < 0 || cut.score > best[at + size].score) best[at + size] = cut;
      };
      const size_t one = character_size(word[at]);
      bool is_known = false;
      table_.trie().for_each_match("", word.substr(at), [&](size_t size, int32_t id) {
        offer(size, id, scores_[id]);
        is_known |= size == one;
      });
      if (!is_known) offer(one, unknown_.value_or(-1), unknown_score_);
      if (best[at + one].id >= 0) continue;
      throw Error(Code::data, fmt::format("the tokenizer has no token for `{}`, and no `unk_id`",
                                          word.substr(at, one)));
    }
  }

  /// Unknown characters side by side make one token.
  void append_unknown_reversed(std::string_view text, Ids& ids) const {
    const auto first = std::ssize(ids);
    const std::optional<int32_t> id = table_.trie().find(text);
    if (id || !falls_back_ || !table_.append_bytes(text, ids)) ids.push_back(id ? *id : *unknown_);
    std::reverse(ids.begin() + first, ids.end());
  }

  const TokenTable& table_;
  bool falls_back_;
  std::vector<double> scores_;
  double unknown_score_ = 0;
  std::optional<int32_t> unknown_;
};

}  // namespace

SubwordModel unigram_model(const Section& model, const TokenTable& table) {
  Unigram unigram(model, table);
  const std::optional<int32_t> unknown = unigram.unknown();
  return {std::move(unigram), unknown};
}

}  // namespace dagweft::tokenizers
