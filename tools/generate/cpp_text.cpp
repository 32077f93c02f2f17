#include "cpp_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace dagweft {

std::string comment(std::string_view text, std::string_view indent) {
  const size_t room = 96 - indent.size();
  std::string lines;
  while (!text.empty()) {
    const size_t end =
        text.size() <= room ? text.size() : std::min(text.rfind(' ', room), text.size());
    lines += fmt::format("{}/// {}\n", indent, text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string struct_name(std::string_view op) {
  std::string name;
  for (size_t at = 0; at < op.size(); ++at) {
    const bool starts_word = at == 0 || op[at - 1] == '_';
    if (op[at] != '_') name += starts_word ? static_cast<char>(std::toupper(op[at])) : op[at];
  }
  return name;
}

}  // namespace dagweft
