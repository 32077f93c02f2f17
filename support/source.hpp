#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace dagweft {

/// Text that a user wrote: a whole file, or the part of one that starts at `first_line`.
/// The text is empty where only a place is known, as for a call in C++; and `first_line` is 0
/// where only the file is.
struct Source {
  std::string name;
  std::string text;
  int64_t first_line = 1;
};

/// The bytes [begin, end) of a source. It keeps the source alive, so an error can outlive its
/// model.
struct Span {
  std::shared_ptr<const Source> source;
  uint32_t begin = 0;
  uint32_t end = 0;

  explicit operator bool() const { return source != nullptr; }
};

/// False for the later bytes of a character in UTF-8.
inline bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

/// Both count from 1, and the column counts characters. Each is 0 where it is not known.
struct Position {
  int64_t line = 0;
  int64_t column = 0;
};

Position position_of(const Source& source, uint32_t offset);

/// Where a span begins: `model.json:41:28`.
std::string to_string(const Span& span);

}  // namespace dagweft
