#pragma once

#include <functional>

#include <dagweft/data/text/section.hpp>

namespace dagweft::tokenizers {

/// A stretch of text that no token reaches beyond. It is never empty.
struct Word {
  std::string_view text;
  bool starts_text = false;
};

using OnWord = std::function<void(Word)>;

/// Cuts a normalized text into words.
class PreTokenizer {
 public:
  using Step = std::function<void(Word, const OnWord&)>;

  explicit PreTokenizer(const Json& json);

  void split(Word text, const OnWord& on_word) const { split_from(0, text, on_word); }

 private:
  void split_from(size_t step, Word word, const OnWord& on_word) const;

  std::vector<Step> steps_;
};

/// Before which words `Metaspace` puts its mark.
enum class PrependScheme { always, first, never };
PrependScheme prepend_scheme_in(const Section& metaspace);

}  // namespace dagweft::tokenizers
