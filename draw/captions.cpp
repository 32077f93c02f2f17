#include <dagweft/draw/captions.hpp>

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

/// The bytes of the text's first line.
size_t first_line_size(std::string_view text, size_t width) {
  size_t after_space = 0;
  size_t after_mark = 0;
  size_t characters = 0;
  int brackets = 0;
  for (size_t place = 0; place < text.size(); ++place) {
    const char letter = text[place];
    if (letter == '\n') return place + 1;
    if (starts_character(letter) && ++characters > width) {
      return after_space > 0 ? after_space : after_mark > width / 3 ? after_mark : place;
    }
    brackets += (letter == '[') - (letter == ']');
    if (letter == ' ' && brackets <= 0) after_space = place + 1;
    if (std::string_view("./_+, ").find(letter) != std::string_view::npos) after_mark = place + 1;
  }
  return text.size();
}

}  // namespace

void Tallied::add(const std::string& word) {
  if (++counts_[word] == 1) words_.push_back(word);
}

std::vector<std::string> Tallied::counted() const {
  std::vector<std::string> captions;
  for (const std::string& word : words_) {
    const int64_t count = counts_.at(word);
    captions.push_back(count > 1 ? fmt::format("{} × {}", word, count) : word);
  }
  return captions;
}

std::string wrapped(std::string_view text, size_t width) {
  std::string lines;
  while (!text.empty()) {
    const size_t size = first_line_size(text, width);
    lines += text.substr(0, size);
    text.remove_prefix(size);
    if (text.empty() || lines.ends_with('\n')) continue;
    if (lines.ends_with(' ')) lines.pop_back();
    lines += '\n';
  }
  return lines;
}

std::string shortened(std::string_view text, size_t width) {
  size_t size = 0;
  for (int line = 0; line < 3; ++line) size += first_line_size(text.substr(size), width);
  return wrapped(text.substr(0, size), width) + (size < text.size() ? "…" : "");
}

bool is_named_after(const std::string& name, const std::string& op) {
  return name == op || (name.starts_with(op + "_") &&
                        name.find_first_not_of("0123456789", op.size() + 1) == std::string::npos);
}

std::string listed(const std::vector<std::string>& items, size_t width, size_t most_lines) {
  std::string text;
  size_t lines = 1;
  size_t used = 0;
  for (size_t index = 0; index < items.size(); ++index) {
    const std::string& item = items[index];
    const bool fits = used + item.size() <= width;
    if (index > 0 && !fits && lines++ == most_lines) {
      return fmt::format("{} and {} more", text, items.size() - index);
    }
    if (index > 0) text += fits ? ", " : ",\n";
    text += wrapped(item, width + width / 4);
    used = (fits ? used : 0) + item.size() + 2;
  }
  return text;
}

std::string value_caption(const Json& value) {
  constexpr size_t most_items = 6;
  if (value.is_text()) return value.text();
  if (value.is_object()) return "{…}";
  if (value.is_number() && !value.is_integer()) return fmt::format("{:.6g}", value.number());
  if (!value.is_list()) return to_string(value);
  const Json::List& items = value.list();
  if (items.size() == 1) return value_caption(items[0]);
  if (items.size() > most_items) return fmt::format("[{} values]", items.size());
  return fmt::format("[{}]", fmt::join(std::views::transform(items, value_caption), ", "));
}

bool is_default(const LayerInstance& part, const Member& attribute) {
  const OpDef* op = part.origin->def;
  if (!op) return false;
  const auto field = std::ranges::find(op->attributes, attribute.key, &Field::name);
  return field != op->attributes.end() && field->fallback == attribute.value;
}

Object number_inputs(const LayerInstance& part) {
  const OpDef* op = part.origin->def;
  Object numbers;
  for (const auto& [place, number] : part.numbers) {
    const bool is_named = op && place < op->inputs.size() && !op->inputs[place].ends_with("...");
    std::string name = is_named ? std::string(op->inputs[place]) : fmt::format("input {}", place);
    if (name.ends_with('?')) name.pop_back();
    numbers.set(name, number);
  }
  return numbers;
}

std::vector<std::string> notable_attributes(const LayerInstance& part) {
  std::vector<std::string> captions;
  for (const Object& values : {number_inputs(part), part.attributes}) {
    for (const Member& attribute : values) {
      if (attribute.key == "repeat" || is_default(part, attribute)) continue;
      captions.push_back(fmt::format("{}={}", attribute.key, value_caption(attribute.value)));
    }
  }
  return captions;
}

std::string count_caption(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string time_caption(double seconds) {
  if (seconds >= 0.9995) return fmt::format("{:.2f} s", seconds);
  if (seconds >= 0.9995e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.3g} µs", seconds * 1e6);
}

}  // namespace dagweft
