#include <dagweft/ir/terminal_text.hpp>

#include <fmt/format.h>

namespace dagweft {

std::string printable(std::string_view text) {
  std::string shown;
  for (const char byte : text) {
    if (byte == '\t') {
      shown += "  ";
    } else if ((byte >= 0 && byte < ' ' && byte != '\n') || byte == '\x7f') {
      shown += "\uFFFD";
    } else {
      shown += byte;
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

}  // namespace dagweft
