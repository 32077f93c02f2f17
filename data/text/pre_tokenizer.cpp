#include <dagweft/data/text/pre_tokenizer.hpp>

#include <fmt/format.h>

#include <set>

#include <dagweft/data/text/pattern.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft::tokenizers {
namespace {

/// What becomes of the matches at which a word is split.
enum class Behavior { isolated, removed, merged_with_previous, merged_with_next, contiguous };

Behavior behavior_in(const Section& section) {
  return static_cast<Behavior>(section.choice(
      "behavior", {"Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"}));
}

/// Is told of the matches in a word and of the stretches between them, and makes words of those.
class Splitter {
 public:
  Splitter(Word word, Behavior behavior, const OnWord& on_word)
      : word_(word), behavior_(behavior), on_word_(on_word) {}

  size_t end() const { return end_; }

  void add(size_t end, bool is_match) {
    if (!joins_previous(is_match)) flush();
    end_ = end;
    was_match_ = is_match;
    if (is_match && behavior_ == Behavior::removed) begin_ = end;
  }

  void flush() {
    if (end_ > begin_) {
      on_word_({word_.text.substr(begin_, end_ - begin_), word_.starts_text && begin_ == 0});
    }
    begin_ = end_;
  }

 private:
  bool joins_previous(bool is_match) const {
    switch (behavior_) {
      case Behavior::merged_with_previous: return is_match && !was_match_;
      case Behavior::merged_with_next: return !is_match && was_match_;
      case Behavior::contiguous: return is_match == was_match_;
      default: return false;
    }
  }

  Word word_;
  Behavior behavior_;
  const OnWord& on_word_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool was_match_ = false;
};

PreTokenizer::Step split_step(Pattern pattern, Behavior behavior, bool inverts = false) {
  return [=, pattern = std::move(pattern)](Word word, const OnWord& on_word) {
    Splitter splitter(word, behavior, on_word);
    const auto on_match = [&](size_t begin, size_t end) {
      if (begin > splitter.end()) splitter.add(begin, inverts);
      splitter.add(end, !inverts);
    };
    pattern(word.text, std::cref(on_match));
    if (splitter.end() < word.text.size()) splitter.add(word.text.size(), inverts);
    splitter.flush();
  };
}

PreTokenizer::Step rewriting_step(const auto& rewrite) {
  return
      [rewrite](Word word, const OnWord& on_word) { on_word({rewrite(word), word.starts_text}); };
}

void append_byte_level_steps(const Section& section, std::vector<PreTokenizer::Step>& steps) {
  constexpr std::string_view gpt2_words =
      R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
  if (section.flag("add_prefix_space", true)) {
    steps.push_back(rewriting_step(
        [](Word word) { return (word.text[0] == ' ' ? "" : " ") + std::string(word.text); }));
  }
  if (section.flag("use_regex", true)) {
    steps.push_back(split_step(regex_pattern(gpt2_words), Behavior::isolated));
  }
  steps.push_back(rewriting_step([](Word word) { return bytes_as_characters(word.text); }));
}

void append_metaspace_steps(const Section& section, std::vector<PreTokenizer::Step>& steps) {
  const std::string mark = section.character("replacement");
  steps.push_back(rewriting_step([mark, scheme = prepend_scheme_in(section)](Word word) {
    const bool wants_mark =
        scheme == PrependScheme::always || (scheme == PrependScheme::first && word.starts_text);
    const bool has_mark = word.text[0] == ' ' || word.text.starts_with(mark);
    std::string marked = wants_mark && !has_mark ? mark : "";
    for (const char byte : word.text) byte == ' ' ? marked += mark : marked += byte;
    return marked;
  }));
  if (section.flag("split", true)) {
    steps.push_back(split_step(literal_pattern(mark), Behavior::merged_with_next));
  }
}

PreTokenizer::Step plain_split_step(const Section& section) {
  const std::string& type = section.type();
  if (type == "WhitespaceSplit") {
    return split_step(character_pattern(is_white_space), Behavior::removed);
  }
  if (type == "Whitespace") {
    const std::string words = fmt::format(R"({0}+|[^{0}\s]+)", word_class);
    return split_step(regex_pattern(words), Behavior::removed, true);
  }
  if (type == "Digits") {
    const bool each_alone = section.flag("individual_digits", false);
    return split_step(character_pattern(is_numeric),
                      each_alone ? Behavior::isolated : Behavior::contiguous);
  }
  if (type == "Punctuation") {
    return split_step(character_pattern(is_punctuation), behavior_in(section));
  }
  if (type != "Split") throw section.unsupported("pre-tokenizer");
  return split_step(pattern_in(section.required("pattern")), behavior_in(section),
                    section.flag("invert", false));
}

}  // namespace

PreTokenizer::PreTokenizer(const Json& json) {
  std::set<std::string> seen;
  for (const Section& section : steps_in(json, "pretokenizers")) {
    const std::string& type = section.type();
    // These lengthen the text, so repeating them could make it grow exponentially.
    if ((type == "ByteLevel" || type == "Metaspace") && !seen.insert(type).second) {
      throw Error(Code::data, fmt::format("a second pre-tokenizer `{}` is not supported", type),
                  section.span());
    }
    if (type == "ByteLevel") {
      append_byte_level_steps(section, steps_);
    } else if (type == "Metaspace") {
      append_metaspace_steps(section, steps_);
    } else if (type == "BertPreTokenizer") {
      steps_.push_back(split_step(character_pattern(is_white_space), Behavior::removed));
      steps_.push_back(split_step(character_pattern(is_punctuation), Behavior::isolated));
    } else {
      steps_.push_back(plain_split_step(section));
    }
  }
}

void PreTokenizer::split_from(size_t step, Word word, const OnWord& on_word) const {
  if (step == steps_.size()) return on_word(word);
  const auto next = [&](Word part) { split_from(step + 1, part, on_word); };
  steps_[step](word, std::cref(next));  // By reference, the function allocates nothing.
}

PrependScheme prepend_scheme_in(const Section& metaspace) {
  if (!metaspace.flag("add_prefix_space", true)) return PrependScheme::never;
  return static_cast<PrependScheme>(
      metaspace.choice("prepend_scheme", {"always", "first", "never"}));
}

}  // namespace dagweft::tokenizers
