#pragma once

#include <dagweft/data/text/encoded_text.hpp>
#include <dagweft/data/text/subwords.hpp>

namespace dagweft::tokenizers {

/// Truncates the tokens of a text or a pair, and puts the special tokens around them.
class PostProcessor {
 public:
  /// Takes the file's `post_processor` and `truncation`.
  PostProcessor(const Json& json, const Json& truncation);

  /// The file's own; 0 if it has none.
  int64_t max_length() const { return max_length_; }
  /// The special tokens before a single text.
  Ids opening() const;
  int32_t largest_id() const;

  /// `texts` has one or two. A `max_length` of 0 is no limit.
  EncodedText operator()(std::span<const Ids> texts, int64_t max_length) const;

 private:
  /// One of the texts, or a special token.
  struct Slot {
    std::optional<size_t> text;
    int32_t id = 0;
    int32_t type_id = 0;
  };
  using Template = std::vector<Slot>;
  enum class Strategy { longest_first, only_first, only_second };

  static Template template_in(const Section& processor, size_t texts);
  void read_templates(const Section& processor);
  std::array<int64_t, 2> kept_lengths(std::span<const Ids> texts, int64_t max_length) const;

  /// For one text, and for two.
  std::array<Template, 2> templates_;
  int64_t max_length_ = 0;
  Strategy strategy_ = Strategy::longest_first;
  bool keeps_end_ = false;
};

}  // namespace dagweft::tokenizers
