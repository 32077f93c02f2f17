#pragma once

#include <string>
#include <string_view>

namespace dagweft {

/// Users' text must not steer the terminal, and a tab has no known width. Line breaks stay.
std::string printable(std::string_view text);

/// The columns that its printable form takes.
size_t terminal_width(std::string_view text);

}  // namespace dagweft
