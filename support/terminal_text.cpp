#include <dagweft/support/terminal_text.hpp>

#include <fmt/format.h>

#include <bit>
#include <utility>

#include <dagweft/support/source.hpp>

namespace dagweft {
namespace {

/// The first character of UTF-8 text, or as much of it as is there.
std::string_view first_character(std::string_view text) {
  const size_t stated = std::countl_one(static_cast<unsigned char>(text[0]));
  size_t size = 1;
  while (size < std::min(stated, text.size()) && !starts_character(text[size])) ++size;
  return text.substr(0, size);
}

/// Terminals also obey the controls from 0x80 to 0x9f, whether in UTF-8 or as single bytes.
bool is_control(std::string_view character) {
  const auto last = static_cast<unsigned char>(character.back());
  const bool is_below_256 = character.size() == 1 || character[0] == '\xc2';
  return is_below_256 && (last < ' ' || (last >= 0x7f && last <= 0x9f));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    text.remove_prefix(character.size());
    if (character == "\t") {
      shown += "  ";
    } else {
      shown += is_control(character) && character != "\n" ? "\uFFFD" : character;
    }
  }
  return shown;
}

// fmt knows which characters are wide, and shows it in how much it pads.
size_t terminal_width(std::string_view text) {
  const std::string shown = printable(text);
  const size_t field = 2 * shown.size();
  return field - (fmt::formatted_size("{:<{}}", shown, field) - shown.size());
}

PrintableFilter::~PrintableFilter() {
  PrintableFilter::sync();
  stream_.rdbuf(sink_);
}

int PrintableFilter::overflow(int byte) {
  line_ += static_cast<char>(byte);
  return byte == '\n' && sync() != 0 ? traits_type::eof() : byte;
}

int PrintableFilter::sync() {
  const std::string shown = printable(std::exchange(line_, {}));
  const bool is_written = sink_->sputn(shown.data(), std::ssize(shown)) == std::ssize(shown);
  return is_written ? sink_->pubsync() : -1;
}

}  // namespace dagweft
