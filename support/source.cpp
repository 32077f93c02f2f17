#include <dagweft/support/source.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace dagweft {

Position position_of(const Source& source, uint32_t offset) {
  if (source.text.empty()) return {.line = source.first_line};
  std::string_view before = std::string_view(source.text).substr(0, offset);
  const int64_t line = source.first_line + std::ranges::count(before, '\n');
  before.remove_prefix(before.rfind('\n') + 1);
  return {line, 1 + std::ranges::count_if(before, starts_character)};
}

std::string to_string(const Span& span) {
  if (!span) return {};
  const Position position = position_of(*span.source, span.begin);
  if (position.line == 0) return span.source->name;
  if (position.column == 0) return fmt::format("{}:{}", span.source->name, position.line);
  return fmt::format("{}:{}:{}", span.source->name, position.line, position.column);
}

}  // namespace dagweft
