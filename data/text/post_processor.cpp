#include <dagweft/data/text/post_processor.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace dagweft::tokenizers {

PostProcessor::PostProcessor(const Json& json, const Json& truncation)
    : templates_{Template{{.text = 0}}, Template{{.text = 0}, {.text = 1, .type_id = 1}}} {
  bool has_templates = false;
  for (const Section& processor : steps_in(json, "processors")) {
    if (processor.type() == "ByteLevel") continue;  // It only moves the tokens' offsets.
    if (std::exchange(has_templates, true)) {
      throw Error(Code::data, "a second post-processor that adds tokens is not supported",
                  processor.span());
    }
    read_templates(processor);
  }
  if (truncation.is_null()) return;
  const Section section(truncation);
  max_length_ = section.count("max_length", 0);
  strategy_ = static_cast<Strategy>(
      section.choice("strategy", {"LongestFirst", "OnlyFirst", "OnlySecond"}));
  keeps_end_ = section.choice("direction", {"Right", "Left"}) == 1;
}

void PostProcessor::read_templates(const Section& processor) {
  const std::string& type = processor.type();
  if (type == "TemplateProcessing") {
    templates_ = {template_in(processor, 1), template_in(processor, 2)};
    return;
  }
  if (type != "BertProcessing" && type != "RobertaProcessing") {
    throw processor.unsupported("post-processor");
  }
  const Slot cls{.id = id_in(pair_in(processor.required("cls"))[1])};
  const Slot sep{.id = id_in(pair_in(processor.required("sep"))[1])};
  templates_[0] = {cls, {.text = 0}, sep};
  if (type == "BertProcessing") {
    templates_[1] = {
        cls, {.text = 0}, sep, {.text = 1, .type_id = 1}, {.id = sep.id, .type_id = 1}};
  } else {
    templates_[1] = {cls, {.text = 0}, sep, sep, {.text = 1}, sep};
  }
}

PostProcessor::Template PostProcessor::template_in(const Section& processor, size_t texts) {
  const Json& items = processor.required(texts == 1 ? "single" : "pair");
  Template slots;
  for (const Json& item : list_in(items)) {
    const bool is_text = !item["Sequence"].is_null();
    const Section piece(Section(item).required(is_text ? "Sequence" : "SpecialToken"));
    const int32_t type_id = id_in(piece.required("type_id"));
    if (is_text) {
      slots.push_back({.text = piece.choice("id", {"A", "B"}), .type_id = type_id});
    } else {
      const Section tokens(processor.required("special_tokens"));
      const Section token(tokens.required(token_in(piece.required("id"))));
      for (const Json& id : list_in(token.required("ids"))) {
        slots.push_back({.id = id_in(id), .type_id = type_id});
      }
    }
    if (slots.size() <= max_steps && &item - items.list().data() < int64_t{max_steps}) continue;
    throw Error(Code::data, fmt::format("this template is over the limit of {} tokens", max_steps),
                items.span);
  }
  for (const size_t text : {0, 1}) {
    if (std::ranges::count(slots, text, &Slot::text) == (text < texts ? 1 : 0)) continue;
    throw Error(Code::data, "a template must hold each of its texts once", items.span);
  }
  return slots;
}

Ids PostProcessor::opening() const {
  Ids ids;
  for (auto slot = templates_[0].begin(); !slot->text; ++slot) ids.push_back(slot->id);
  return ids;
}

int32_t PostProcessor::largest_id() const {
  return std::max(std::ranges::max(templates_[0], {}, &Slot::id).id,
                  std::ranges::max(templates_[1], {}, &Slot::id).id);
}

std::array<int64_t, 2> PostProcessor::kept_lengths(std::span<const Ids> texts,
                                                   int64_t max_length) const {
  std::array<int64_t, 2> lengths = {std::ssize(texts[0]),
                                    texts.size() > 1 ? std::ssize(texts[1]) : 0};
  if (max_length == 0) return lengths;
  const int64_t specials = std::ssize(templates_[texts.size() - 1]) - std::ssize(texts);
  const int64_t room = max_length - specials;
  if (room < std::ssize(texts)) {
    throw Error(Code::data,
                fmt::format("a length of {} leaves no room beside the {} special tokens",
                            max_length, specials));
  }
  if (lengths[0] + lengths[1] <= room) return lengths;
  size_t cut = strategy_ == Strategy::only_second && texts.size() > 1 ? 1 : 0;
  if (strategy_ == Strategy::longest_first) {
    cut = lengths[0] > lengths[1] ? 0 : 1;
    lengths[1 - cut] = std::min(lengths[1 - cut], room / 2);
  }
  lengths[cut] = room - lengths[1 - cut];
  if (lengths[cut] > 0) return lengths;
  throw Error(Code::data, fmt::format("the tokenizer may truncate only one text of the pair, and "
                                      "the other alone fills the length of {}",
                                      max_length));
}

EncodedText PostProcessor::operator()(std::span<const Ids> texts, int64_t max_length) const {
  const std::array<int64_t, 2> lengths = kept_lengths(texts, max_length);
  const Template& slots = templates_[texts.size() - 1];
  EncodedText encoded;
  encoded.ids.reserve(lengths[0] + lengths[1] + slots.size());
  encoded.type_ids.reserve(encoded.ids.capacity());
  for (const Slot& slot : slots) {
    if (slot.text) {
      const Ids& all = texts[*slot.text];
      const int64_t length = lengths[*slot.text];
      const auto first = keeps_end_ ? all.end() - length : all.begin();
      encoded.ids.insert(encoded.ids.end(), first, first + length);
      encoded.is_truncated |= length < std::ssize(all);
    } else {
      encoded.ids.push_back(slot.id);
    }
    encoded.type_ids.resize(encoded.ids.size(), slot.type_id);
  }
  return encoded;
}

}  // namespace dagweft::tokenizers
