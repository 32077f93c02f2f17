#include <dagweft/data/text/section.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/text/unicode.hpp>
#include <dagweft/support/field.hpp>

namespace dagweft::tokenizers {
namespace {

void expect(bool holds, std::string_view what, const Json& value) {
  if (holds) return;
  throw Error(Code::data,
              fmt::format("the tokenizer needs {} here, but has {}", what, describe(value)),
              value.span);
}

void append_steps(const Json& json, std::string_view key, std::vector<Section>& steps) {
  const Section section(json);
  if (section.type() == "Sequence") {
    for (const Json& step : list_in(section.required(key))) append_steps(step, key, steps);
    return;
  }
  if (steps.size() == max_steps) {
    throw Error(Code::data, fmt::format("`{}` is over the limit of {} steps", key, max_steps),
                json.span);
  }
  steps.push_back(section);
}

}  // namespace

const std::string& token_in(const Json& value) {
  expect(value.is_text(), "a text", value);
  if (value.text().size() <= max_token_bytes) return value.text();
  throw Error(Code::data, fmt::format("this text is over the limit of {} bytes", max_token_bytes),
              value.span);
}

int32_t id_in(const Json& value) {
  static const std::string what = fmt::format("an id from 0 to {}", max_token_id);
  expect(value.is_integer() && value.integer() >= 0 && value.integer() <= max_token_id, what,
         value);
  return static_cast<int32_t>(value.integer());
}

const Json::List& list_in(const Json& value) {
  expect(value.is_list(), "a list", value);
  return value.list();
}

const Json::List& pair_in(const Json& value) {
  expect(value.is_list() && value.list().size() == 2, "a list of two", value);
  return value.list();
}

Section::Section(const Json& json) : json_(&json) { expect(json.is_object(), "an object", json); }

const Json& Section::required(std::string_view key) const {
  if (!(*this)[key].is_null()) return (*this)[key];
  throw Error(Code::data, fmt::format("the tokenizer lacks `{}` here", key), span());
}

bool Section::flag(std::string_view key, bool fallback) const {
  const Json& value = (*this)[key];
  if (value.is_null()) return fallback;
  expect(value.is_boolean(), "true or false", value);
  return value.boolean();
}

std::string Section::text(std::string_view key, std::string_view fallback) const {
  return (*this)[key].is_null() ? std::string(fallback) : token_in((*this)[key]);
}

std::string Section::character(std::string_view key) const {
  const std::string& text = token_in(required(key));
  expect(!text.empty() && text.size() == character_size(text[0]), "one character", required(key));
  return text;
}

int64_t Section::count(std::string_view key, int64_t fallback) const {
  const Json& value = (*this)[key];
  if (value.is_null()) return fallback;
  expect(value.is_integer() && value.integer() >= 0, "a count", value);
  return value.integer();
}

size_t Section::choice(std::string_view key, const std::vector<std::string_view>& words) const {
  const auto found = std::ranges::find(words, text(key, words[0]));
  expect(found != words.end(), quoted_list(words, "or"), (*this)[key]);
  return found - words.begin();
}

Error Section::unsupported(std::string_view role) const {
  return {Code::data, fmt::format("the {} `{}` is not supported", role, type()),
          required("type").span};
}

std::vector<Section> steps_in(const Json& json, std::string_view key) {
  std::vector<Section> steps;
  if (!json.is_null()) append_steps(json, key, steps);
  return steps;
}

}  // namespace dagweft::tokenizers
