#include <dagweft/lsp/text/lines.hpp>

#include <algorithm>

#include <dagweft/support/source.hpp>

namespace dagweft::lsp {
namespace {

/// Of the character that the byte starts. Only one of four bytes takes two.
size_t units_of(char byte) {
  return static_cast<unsigned char>(byte) >= 0xF0 ? 2 : starts_character(byte);
}

bool is_line_break(char byte) { return byte == '\n' || byte == '\r'; }

bool ends_line(std::string_view text, size_t at) {
  return text[at] == '\n' || (text[at] == '\r' && text.substr(at + 1, 1) != "\n");
}

}  // namespace

LineIndex::LineIndex(std::string_view text) : text_(text), line_starts_{0}, units_{0} {
  uint32_t units = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    units += units_of(text[at]);
    if ((at + 1) % stride == 0) units_.push_back(units);
    if (ends_line(text, at)) line_starts_.push_back(at + 1);
  }
}

size_t LineIndex::units_before(size_t offset) const {
  size_t units = units_[offset / stride];
  for (size_t at = offset / stride * stride; at < offset; ++at) units += units_of(text_[at]);
  return units;
}

TextPosition LineIndex::position_of(size_t offset) const {
  offset = std::min(offset, text_.size());
  const size_t line = std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin() - 1;
  return {line, units_before(offset) - units_before(line_starts_[line])};
}

void EditedText::seek(size_t line) {
  for (; line_ > line; --line_) {
    --line_start_;
    while (line_start_ > 0 && !ends_line(text_, line_start_ - 1)) --line_start_;
  }
  for (size_t at = line_start_; line_ < line && at < text_.size(); ++at) {
    if (!ends_line(text_, at)) continue;
    ++line_;
    line_start_ = at + 1;
  }
}

size_t EditedText::offset_of(TextPosition position) {
  seek(position.line);
  if (line_ < position.line) return text_.size();
  size_t at = line_start_;
  for (size_t units = 0; at < text_.size() && !is_line_break(text_[at]); ++at) {
    units += units_of(text_[at]);
    if (units > position.character) break;
  }
  return at;
}

void EditedText::replace(TextPosition begin, TextPosition end, std::string_view text) {
  const size_t last = offset_of(end);
  const size_t first = std::min(offset_of(begin), last);
  // An edit at the start of a line may join a \n to the \r before it, so that start cannot be kept.
  seek(std::max<size_t>(std::min(line_, end.line), 1) - 1);
  text_.replace(first, last - first, text);
}

}  // namespace dagweft::lsp
