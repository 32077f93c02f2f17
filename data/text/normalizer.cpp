#include <dagweft/data/text/normalizer.hpp>

#include <algorithm>
#include <map>

#include <dagweft/data/text/pattern.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft::tokenizers {
namespace {

/// `rewrite(result, character)` appends what a character becomes.
Normalizer::Step character_step(auto rewrite) {
  return [rewrite](std::string_view text, size_t /*limit*/) {
    std::string result;
    result.reserve(text.size());
    for_each_character(text,
                       [&](char32_t character, auto /*bytes*/) { rewrite(result, character); });
    return result;
  };
}

Normalizer::Step removing_step(bool (*test)(char32_t)) {
  return character_step([test](std::string& result, char32_t character) {
    if (!test(character)) append_character(result, character);
  });
}

Normalizer::Step form_step(NormalForm form) {
  return [form](std::string_view text, size_t /*limit*/) { return in_normal_form(text, form); };
}

void append_cleaned(std::string& result, char32_t character) {
  const bool is_layout = character == '\t' || character == '\n' || character == '\r';
  if (character == 0xFFFD || (is_control(character) && !is_layout)) return;
  append_character(result, is_white_space(character) ? ' ' : character);
}

void append_with_ideographs_apart(std::string& result, char32_t character) {
  static constexpr std::pair<char32_t, char32_t> blocks[] = {
      {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
      {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
  const auto holds = [&](auto block) {
    return character >= block.first && character <= block.second;
  };
  const bool is_ideograph = character >= blocks[0].first && std::ranges::any_of(blocks, holds);
  if (is_ideograph) result += ' ';
  append_character(result, character);
  if (is_ideograph) result += ' ';
}

void append_bert_steps(const Section& section, std::vector<Normalizer::Step>& steps) {
  const bool lowers = section.flag("lowercase", true);
  if (section.flag("clean_text", true)) steps.push_back(character_step(append_cleaned));
  if (section.flag("handle_chinese_chars", true)) {
    steps.push_back(character_step(append_with_ideographs_apart));
  }
  if (section.flag("strip_accents", lowers)) {
    steps.push_back(form_step(NormalForm::nfd));
    steps.push_back(removing_step(is_nonspacing_mark));
  }
  if (lowers) steps.push_back(character_step(append_lower_case));
}

Normalizer::Step normalizer_step(const Section& section) {
  static const std::map<std::string, NormalForm> forms = {{"NFC", NormalForm::nfc},
                                                          {"NFD", NormalForm::nfd},
                                                          {"NFKC", NormalForm::nfkc},
                                                          {"NFKD", NormalForm::nfkd}};
  const std::string& type = section.type();
  if (forms.contains(type)) return form_step(forms.at(type));
  if (type == "Lowercase") return character_step(append_lower_case);
  if (type == "StripAccents") return removing_step(is_mark);
  if (type == "Precompiled") return precompiled_step(section);
  if (type == "Strip") {
    return [left = section.flag("strip_left", true), right = section.flag("strip_right", true)](
               std::string_view text, size_t /*limit*/) {
      if (left) text = without_leading_space(text);
      return std::string(right ? without_trailing_space(text) : text);
    };
  }
  if (type == "Prepend") {
    return
        [start = token_in(section.required("prepend"))](std::string_view text, size_t /*limit*/) {
          return text.empty() ? std::string() : start + std::string(text);
        };
  }
  if (type != "Replace") throw section.unsupported("normalizer");
  return [pattern = pattern_in(section.required("pattern")),
          content = token_in(section.required("content"))](std::string_view text, size_t limit) {
    return replace_matches(text, pattern, content, limit);
  };
}

}  // namespace

Normalizer::Normalizer(const Json& json) {
  for (const Section& section : steps_in(json, "normalizers")) {
    if (section.type() == "BertNormalizer") {
      append_bert_steps(section, steps_);
    } else {
      steps_.push_back(normalizer_step(section));
    }
  }
}

std::string Normalizer::operator()(std::string_view text) const {
  const size_t limit = growth_limit(text.size());
  std::string result(text);
  for (const Step& step : steps_) {
    result = step(result, limit);
    require_within(result.size(), limit);
  }
  return result;
}

}  // namespace dagweft::tokenizers
